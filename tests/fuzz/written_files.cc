#include <filesystem>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_replace.h"
#include "base/addresses.h"
#include "base/files.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "glog/logging.h"
#include "inventory/node_rules.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/policy.h"
#include "settings/node_config.h"
#include "settings/policy_file.h"
#include "settings/policy_notes.h"
#include "tests/fuzz/targets.h"
#include "unprivileged-agent/admission/admission.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/cli/manifests.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/net/address_range.h"

namespace drawbridge {
namespace {

// A refusal says something, and nothing that a terminal would act on.
bool IsAccepted(const absl::Status& status) {
  const std::string message =
      absl::StrReplaceAll(status.message(), {{"\n", ""}});
  CHECK(status.ok() || (!message.empty() && message == Printable(message)))
      << Printable(message);
  return status.ok();
}

v1::NetDevice SomeLink() {
  v1::NetDevice device;
  device.set_id("link/lab0");
  device.set_pci_address("0000:81:10.0");
  device.mutable_link()->set_name("lab0");
  device.mutable_link()->set_mac("02:00:00:00:00:01");
  device.mutable_link()->set_hardware_type(1);
  return device;
}

}  // namespace

FuzzTarget PolicyTarget() {
  return {
      {ReadFile("usernetes/policy.example.yaml").value(),
       "rules:\n- &a {users: [0], groups: [root], devices: [{name: 'lab*', "
       "pciAddress: '81:10.*'}], trusted: true, maxDevices: 2}\n"
       "- {<<: *a, children: {types: [macvlan, vlan], vlanIds: [100-101]}}\n"},
      [](const std::string& input) {
        const absl::StatusOr<PolicyFile> file =
            ParsePolicyFile(input, "policy");
        if (!IsAccepted(file.status())) return;
        std::vector<int> rules(file->settings.rules_size());
        std::iota(rules.begin(), rules.end(), 0);
        const Policy policy(std::make_shared<v1::HostPolicy>(file->settings),
                            rules);
        const v1::NetDevice device = SomeLink();
        v1::Child child;
        child.set_type("vlan");
        child.set_vlan_id(100);
        CHECK(!policy.Admit(nullptr, {}).ok() &&
              !policy.AdmitChild(child, nullptr, {}).ok());
        IsAccepted(policy.Admit(&device, {device}).status());
        IsAccepted(policy.AdmitChild(child, &device, {device}).status());
        policy.Offer(device, {});
        PolicyNotes(file->settings, {device});
        policy.VfSettingsFor(device, /*is_trusted=*/false);
      }};
}

FuzzTarget NodeConfigTarget() {
  return {{ReadFile("tools/lab.d/node-config.yaml").value(),
           ReadFile("tools/vm.d/node-config.yaml").value(),
           "net:\n  attributes: [{devices: &all [{name: '*'}], values: {rail: "
           "'1'}}]\n"
           "  children: [{devices: *all, type: macvlan, count: 2}]\n"
           "  addressPools: [{devices: *all, subnet: 192.0.2.0/24, first: "
           "192.0.2.9}]\n"
           "cpu: {mode: core, reservedCpus: 0-1}\ntopology: {numaList: true}\n"
           "overrides: [{nodes: ['no*'], gpu: {shares: 2}}]\n"},
          [](const std::string& input) {
            const absl::StatusOr<v1::NodeConfig> config =
                ParseNodeConfig(input, "config", "node");
            if (!IsAccepted(config.status())) return;
            for (const auto& pool : config->net().address_pools()) {
              const AddressRange range(pool);
              int tries = 0;
              range.Find([&](const IpPrefix& address) {
                CHECK(range.Contains(address));
                return ++tries == 3;
              });
            }
            v1::Inventory list;
            *list.mutable_net() =
                NodeInventory({SomeLink()}, {}, config->net(), nullptr);
            for (const auto& family : AllFamilies(*config, "/absent")) {
              DeviceNames names;
              SliceDevices(
                  NamedOffers(*family, list, &names,
                              NumaRules(config->topology(), Sysfs("/absent"))),
                  family->driver_name());
            }
          }};
}

FuzzTarget KubeconfigTarget() {
  return {
      {"current-context: c\ncontexts: [{name: c, context: {cluster: k, "
       "user: u}}]\n"
       "clusters:\n- name: k\n  cluster: {server: "
       "'https://192.0.2.1:6443/', certificate-authority-data: YQ==}\n"
       "users:\n- name: u\n  user: {token: t, client-certificate: /dev/null, "
       "client-key-data: YQ==, exec: {apiVersion: "
       "client.authentication.k8s.io/v1, command: c, args: [a], env: [{name: "
       "n, value: v}]}}\n"},
      [](const std::string& input) {
        const absl::StatusOr<ApiConfig> config =
            ParseKubeconfig({{input, "/absent/config"}});
        if (IsAccepted(config.status()))
          CHECK(config->server.starts_with("https://"));
      }};
}

FuzzTarget ManifestsTarget() {
  std::vector<std::string> seeds;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator("examples")) {
    if (entry.path().extension() == ".yaml")
      seeds.push_back(ReadFile(entry.path()).value());
  }
  const v1::NodeConfig config = ParseNodeConfig("", "", "").value();
  CpuRules rules(config);
  rules.mode = "";
  return {seeds, [admission = std::make_shared<Admission>(
                      rules, AllFamilies(config))](const std::string& input) {
            const absl::StatusOr<std::vector<Manifest>> manifests =
                ParseManifests(input, "manifests");
            if (!IsAccepted(manifests.status())) return;
            ManifestObjects objects(*manifests);
            for (const auto& [object, places] : *manifests) {
              Verdict verdict{places, places};
              CHECK(admission->Check(object, "", &objects, &verdict).ok());
              IsAccepted(verdict.denials.ToStatus());
              IsAccepted(verdict.warnings.ToStatus());
            }
          }};
}

}  // namespace drawbridge

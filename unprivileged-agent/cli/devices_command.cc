#include "unprivileged-agent/cli/devices_command.h"

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "base/node_config.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "privileged-helper/discovery/device_nodes.h"
#include "privileged-helper/discovery/node_rules.h"
#include "privileged-helper/discovery/survey.h"
#include "privileged-helper/discovery/survey_facts.h"
#include "privileged-helper/verbs/verbs_probe.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/cli/captured_facts.h"
#include "unprivileged-agent/cli/host_client.h"
#include "unprivileged-agent/cli/output.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/net/net_attributes.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {
namespace {

struct DevicesSettings {
  std::string config;
  std::string sysroot;
  std::string node_name = DefaultNodeName();
  std::string host_socket = kDefaultHostHelperSocket;
  std::string format = "table";
};

// This namespace's devices, and those that a host helper would lend the caller.
absl::StatusOr<v1::DeviceList> DiscoverHere(const DevicesSettings& settings,
                                            const v1::NetConfig& config) {
  ASSIGN_OR_RETURN(std::vector<v1::Device> own, SurveyDevices({}));
  VerbsProbe().AddFacts(&own);
  const absl::StatusOr<v1::DeviceList> from_host =
      ListHostDevices(settings.host_socket);
  if (!from_host.ok() && !absl::IsNotFound(from_host.status()))
    std::cerr << "Note: " << from_host.status().message() << ".\n";
  const v1::DeviceList lent = from_host.value_or(v1::DeviceList());
  // On the host itself, both see the same virtual link, under different ids.
  for (const v1::Device& device : lent.devices()) {
    std::erase_if(own, [&](const v1::Device& one) {
      return !one.has_rdma() && one.link().name() == device.link().name() &&
             one.link().mac() == device.link().mac();
    });
  }
  const DeviceNodes nodes(Sysfs(), "");
  return NodeInventory(own, {lent.devices().begin(), lent.devices().end()},
                       config, &nodes);
}

absl::StatusOr<v1::DeviceList> Discover(const DevicesSettings& settings,
                                        const v1::NetConfig& config) {
  if (settings.sysroot.empty()) return DiscoverHere(settings, config);
  ASSIGN_OR_RETURN(const SurveyFacts facts,
                   ReadCapturedFacts(settings.sysroot));
  return NodeInventory(
      DescribeDevices(facts, {.sysfs = Sysfs(settings.sysroot)}), {}, config,
      nullptr);
}

std::string AttributeText(const Json& device, const std::string& name) {
  const Json& attributes = JsonAt(device, "attributes");
  if (!attributes.contains(name)) return "";
  const Json& value = attributes[name].front();
  return value.is_string() ? value.get<std::string>() : DumpJson(value);
}

// Columns that no device has are left out.
std::string OfferedTable(const std::string& driver,
                         const std::vector<Json>& devices) {
  if (devices.empty()) return driver + " would publish no devices.\n";
  const std::vector<std::pair<std::string, std::string>> columns = {
      {"LINK", "ifName"},         {"RDMA", "rdmaDevice"}, {"ORIGIN", "origin"},
      {"TYPE", "type"},           {"STATE", "state"},     {"MTU", "mtu"},
      {"LAYER", "linkLayer"},     {"PORT", "portState"},  {"GBPS", "rateGbps"},
      {"DRIVER", "kernelDriver"}, {"NUMA", "numaNode"},   {"IPV4", "ipv4"}};
  std::vector<TableRow> rows = {{"DEVICE"}};
  for (const Json& device : devices) rows.push_back({TextAt(device, "name")});
  for (const auto& [heading, attribute] : columns) {
    const std::string name = absl::StrCat(driver, "/", attribute);
    if (std::ranges::all_of(devices, [&](const Json& device) {
          return AttributeText(device, name).empty();
        }))
      continue;
    rows[0].push_back(heading);
    for (size_t i = 0; i < devices.size(); ++i)
      rows[i + 1].push_back(AttributeText(devices[i], name));
  }
  return absl::StrCat(driver, " would publish:\n", FormatTable(rows));
}

std::string WithheldTable(const v1::DeviceList& list) {
  std::vector<TableRow> rows = {{"DEVICE", "PART", "WHY"}};
  for (const v1::Device& device : list.devices()) {
    auto add = [&](const std::string& part, const std::string& own_reason) {
      const std::string& why =
          own_reason.empty() ? device.withheld() : own_reason;
      if (!why.empty()) rows.push_back({NetDeviceName(device), part, why});
    };
    if (device.has_link()) add(device.link().name(), device.link_stays());
    if (device.has_rdma()) add(device.rdma().name(), device.rdma().unusable());
  }
  return rows.size() == 1 ? "" : "\nNot offered:\n" + FormatTable(rows);
}

absl::Status PrintDevices(const DevicesSettings& settings) {
  ASSIGN_OR_RETURN(const v1::NodeConfig config,
                   LoadNodeConfig(settings.config, settings.node_name));
  ASSIGN_OR_RETURN(const v1::DeviceList list, Discover(settings, config.net()));
  std::vector<std::string> tables;
  Json slices = Json::array();
  for (const std::unique_ptr<DeviceFamily>& family :
       MakeFamilies(config, Sysfs(settings.sysroot))) {
    DeviceNames names;
    const std::vector<Json> devices =
        SliceDevices(NamedOffers(*family, list, &names), family->driver_name());
    tables.push_back(OfferedTable(family->driver_name(), devices));
    for (Json& slice : PlanSlices({.driver = family->driver_name(),
                                   .node_name = settings.node_name},
                                  devices, {}, 0)
                           .to_write)
      slices.push_back(std::move(slice));
  }
  if (settings.format == "table") {
    std::cout << absl::StrJoin(tables, "\n") << WithheldTable(list);
  } else {
    std::cout << FormatDocument(
        {{"apiVersion", "v1"}, {"kind", "List"}, {"items", slices}},
        settings.format);
  }
  return absl::OkStatus();
}

}  // namespace

int DevicesCommand(int argc, char** argv) {
  DevicesSettings settings;
  std::vector<std::string> files;
  const CommandLine command{
      .program = "drawbridge devices",
      .usage = "[FLAG...]",
      .summary =
          "Shows what this machine would publish as a node, and what it would "
          "keep back.\nNeeds no cluster and no root. JSON and YAML are a List "
          "of ResourceSlices.",
      .flags = {
          {"file", "CONFIG", "A node configuration to apply.", &files, 'f'},
          OutputFlag(&settings.format),
          {"sysroot", "DIR",
           "Look at a captured tree, which holds sys/, in place of this "
           "machine.",
           &settings.sysroot},
          {"node-name", "NAME",
           "The node's name, for its pool and its overrides.",
           &settings.node_name},
          {"host-socket", "PATH",
           "The host helper's socket, which need not exist.",
           &settings.host_socket},
      }};
  ParseOrExit(command, argc, argv);
  CheckOutputFormatOrExit(command, settings.format);
  if (files.size() > 1)
    ExitWithUsageError(command,
                       "a node has one configuration, so give --file once");
  if (!files.empty()) settings.config = files[0];
  if (!IsDnsSubdomain(settings.node_name))
    ExitWithUsageError(command, Quoted(settings.node_name) +
                                    " is not a node's name; give --node-name");
  return ExitStatus(command, PrintDevices(settings));
}

}  // namespace drawbridge

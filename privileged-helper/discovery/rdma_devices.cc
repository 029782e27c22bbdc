#include "privileged-helper/discovery/rdma_devices.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/files.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "privileged-helper/discovery/survey_facts.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// No card has more. An Ethernet switch's representors show up as further ports.
constexpr size_t kMaxEthernetPorts = 4;

v1::Rdma ReadPort(const Sysfs& sysfs, const std::string& name, uint32_t port) {
  const std::string folder =
      absl::StrCat("class/infiniband/", name, "/ports/", port);
  v1::Rdma rdma;
  rdma.set_name(Printable(name));
  rdma.set_port(port);
  rdma.set_node_guid(Printable(
      sysfs.Read(absl::StrCat("class/infiniband/", name, "/node_guid"))));
  // EFA and usNIC say "Unknown".
  if (std::string layer = sysfs.Read(folder + "/link_layer");
      layer == "InfiniBand" || layer == "Ethernet")
    rdma.set_link_layer(layer);
  const std::string state = sysfs.Read(folder + "/state");  // "4: ACTIVE"
  rdma.set_port_state(Printable(state.substr(state.rfind(' ') + 1)));
  const std::string rate =
      sysfs.Read(folder + "/rate");  // "2.5 Gb/sec (1X SDR)"
  if (uint32_t gbps = 0;
      absl::SimpleAtoi(rate.substr(0, rate.find_first_of(". ")), &gbps))
    rdma.set_rate_gbps(gbps);
  for (const std::string& node : RdmaNodeNames(sysfs, name, "uverbs", 0))
    rdma.set_verbs_node(node);
  return rdma;
}

std::set<uint32_t> PortsOf(const Sysfs& sysfs, const std::string& folder) {
  std::set<uint32_t> ports;
  for (const std::string& entry :
       ListDirectory(sysfs.Path(folder + "/ports"))) {
    if (uint32_t port = 0; absl::SimpleAtoi(entry, &port)) ports.insert(port);
  }
  const bool is_switch =
      ports.size() > kMaxEthernetPorts ||
      std::ranges::any_of(ListDirectory(sysfs.Path(folder + "/device/net")),
                          [&](const std::string& link) {
                            return sysfs
                                .Read(absl::StrCat(folder, "/device/net/", link,
                                                   "/phys_port_name"))
                                .starts_with("pf");
                          });
  if (ports.empty() ||
      (is_switch && sysfs.Read(folder + "/ports/1/link_layer") == "Ethernet"))
    return {1};
  return ports;
}

}  // namespace

bool IsSoftwareRdma(const Sysfs& sysfs, const std::string& name) {
  const std::string folder = "class/infiniband/" + name;
  return sysfs.Resolve(folder + "/device").empty() ||
         !sysfs.Read(folder + "/parent").empty();
}

std::vector<std::string> RdmaNodeNames(const Sysfs& sysfs,
                                       const std::string& name,
                                       absl::string_view kind, uint32_t port) {
  const std::string folder =
      kind == "uverbs" ? "class/infiniband_verbs/" : "class/infiniband_mad/";
  std::vector<std::string> nodes = ListDirectory(sysfs.Path(folder));
  std::erase_if(nodes, [&](const std::string& node) {
    return !absl::StartsWith(node, kind) ||
           sysfs.Read(folder + node + "/ibdev") != name ||
           (port != 0 &&
            sysfs.Read(folder + node + "/port") != absl::StrCat(port));
  });
  return nodes;
}

std::vector<v1::Device> DescribeRdmaPorts(const SurveyFacts& facts,
                                          const SurveyOptions& options) {
  const Sysfs& sysfs = options.sysfs;
  std::vector<v1::Device> devices;
  std::set<std::string> taken_parents;
  for (const std::string& name :
       ListDirectory(sysfs.Path("class/infiniband"))) {
    const std::string folder = "class/infiniband/" + name;
    // A sub-device for managing a multi-plane card has no verbs.
    if (sysfs.Resolve(folder).empty() ||
        (name.starts_with("smi") &&
         RdmaNodeNames(sysfs, name, "uverbs", 0).empty()))
      continue;
    const std::string parent =
        IsSoftwareRdma(sysfs, name) ? "" : sysfs.Resolve(folder + "/device");
    const bool is_first_on_parent = taken_parents.insert(parent).second;
    for (uint32_t port : PortsOf(sysfs, folder)) {
      v1::Device& device = devices.emplace_back();
      device.set_origin(options.origin);
      *device.mutable_rdma() = ReadPort(sysfs, name, port);
      device.mutable_rdma()->set_exclusive(facts.rdma_is_exclusive);
      std::string place = port > 1 ? absl::StrCat("port", port) : "";
      device.set_port(place);
      device.set_id(absl::StrCat("rdma/", absl::CHexEscape(name),
                                 place.empty() ? "" : "/", place));
      if (!is_first_on_parent)
        place = absl::StrCat(name, place.empty() ? "" : "-", place);
      if (!parent.empty()) PlaceDevice(parent, place, &device);
      if (facts.rdma_is_exclusive) break;
    }
  }
  return devices;
}

}  // namespace drawbridge

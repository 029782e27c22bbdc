#include "inventory/rdma_devices.h"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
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
#include "inventory/scan_facts.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// No card has more ports, but representors show up as further ones.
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
  rdma.set_port_state(ReadPortState(sysfs, name, port));
  const std::string rate =
      sysfs.Read(folder + "/rate");  // "2.5 Gb/sec (1X SDR)"
  if (uint32_t gbps = 0;
      absl::SimpleAtoi(rate.substr(0, rate.find_first_of(". ")), &gbps))
    rdma.set_rate_gbps(gbps);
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

// Each verbs node's name, by its RDMA device's name.
std::map<std::string, std::string> VerbsNodes(const Sysfs& sysfs) {
  std::map<std::string, std::string> nodes;
  for (const std::string& node :
       ListDirectory(sysfs.Path("class/infiniband_verbs"))) {
    if (node.starts_with("uverbs"))
      nodes[sysfs.Read(
          absl::StrCat("class/infiniband_verbs/", node, "/ibdev"))] = node;
  }
  return nodes;
}

}  // namespace

std::string ReadPortState(const Sysfs& sysfs, const std::string& name,
                          uint32_t port) {
  const std::string state = sysfs.Read(absl::StrCat(
      "class/infiniband/", name, "/ports/", port, "/state"));  // "4: ACTIVE"
  return Printable(state.substr(state.rfind(' ') + 1));
}

bool CanEndRdmaUse(const Sysfs& sysfs, const v1::NetDevice& device) {
  // The kernel does not tell which drivers have disassociate_ucontext. By its
  // source, these PCI drivers lack it up to Linux 7.3, and soft-RoCE up to at
  // least 6.12.
  constexpr std::array kWithout = {"bng_en", "cxgb4",     "efa",      "enic",
                                   "be2net", "hfi1",      "ib_mthca", "ib_qib",
                                   "qede",   "vmw_pvrdma"};
  if (!IsSoftwareRdma(sysfs, device.rdma().name()))
    return std::ranges::find(kWithout, device.driver()) == kWithout.end();
  // Soft-iWARP lacks it too. Of the two, only soft-RoCE has a "parent" file.
  utsname kernel{};
  return !sysfs
              .Read(absl::StrCat("class/infiniband/", device.rdma().name(),
                                 "/parent"))
              .empty() &&
         uname(&kernel) == 0 && strverscmp(kernel.release, "6.13") >= 0;
}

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

std::vector<v1::NetDevice> DescribeRdmaPorts(const ScanFacts& facts,
                                             const ScanOptions& options) {
  const Sysfs& sysfs = options.sysfs;
  std::vector<v1::NetDevice> devices;
  std::set<std::string> taken_parents;
  std::map<std::string, std::string> verbs_nodes = VerbsNodes(sysfs);
  for (const std::string& name :
       ListDirectory(sysfs.Path("class/infiniband"))) {
    const std::string folder = "class/infiniband/" + name;
    // A sub-device for managing a multi-plane card has no verbs.
    if (sysfs.Resolve(folder).empty() ||
        (name.starts_with("smi") && verbs_nodes[name].empty()))
      continue;
    const std::string parent =
        IsSoftwareRdma(sysfs, name) ? "" : sysfs.Resolve(folder + "/device");
    const bool is_first_on_parent = taken_parents.insert(parent).second;
    for (uint32_t port : PortsOf(sysfs, folder)) {
      v1::NetDevice& device = devices.emplace_back();
      device.set_origin(options.origin);
      *device.mutable_rdma() = ReadPort(sysfs, name, port);
      device.mutable_rdma()->set_exclusive(facts.rdma_is_exclusive);
      device.mutable_rdma()->set_verbs_node(verbs_nodes[name]);
      if (auto user = facts.rdma_kernel_users.find(name);
          user != facts.rdma_kernel_users.end())
        device.mutable_rdma()->set_kernel_user(user->second);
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

#include "inventory/scan.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "inventory/device_facts.h"
#include "inventory/ebpf_names.h"
#include "inventory/link_devices.h"
#include "inventory/netlink/address_queries.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/rdma.h"
#include "inventory/netlink/rdma_queries.h"
#include "inventory/netlink/socket.h"
#include "inventory/rdma_devices.h"
#include "inventory/routed_links.h"
#include "inventory/scan_facts.h"
#include "proto/device.pb.h"
#include "rules/device_parts.h"

namespace drawbridge {
namespace {

absl::Status AddRdmaFacts(const Sysfs& sysfs, ScanFacts* facts) {
  const std::vector<std::string> names =
      ListDirectory(sysfs.Path("class/infiniband"));
  // Opening the socket would make the kernel load its RDMA modules.
  if (names.empty()) return absl::OkStatus();
  absl::StatusOr<NetlinkSocket> socket = NetlinkSocket::Open(NETLINK_RDMA);
  if (!socket.ok()) return OnlyIfTransient(socket.status());
  ASSIGN_OR_RETURN(facts->rdma_is_exclusive, IsRdmaExclusive(&*socket));
  const auto indexes = ListRdmaDevices(&*socket);
  if (!indexes.ok()) return OnlyIfTransient(indexes.status());
  for (const auto& [name, index] : *indexes) {
    const absl::StatusOr<std::string> user = FindKernelUser(&*socket, index);
    RETURN_IF_ERROR(OnlyIfTransient(user.status()));
    facts->rdma_kernel_users[name] = user.value_or("");
    if (!IsSoftwareRdma(sysfs, name)) continue;
    const absl::StatusOr<RdmaPortStatus> port = GetRdmaPort(&*socket, name, 1);
    RETURN_IF_ERROR(OnlyIfTransient(port.status()));
    if (port.ok()) facts->rdma_bases.insert(port->link_index);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> KernelUserOf(const v1::Rdma& rdma) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open(NETLINK_RDMA));
  ASSIGN_OR_RETURN(const auto indexes, ListRdmaDevices(&socket));
  auto found = indexes.find(rdma.name());
  return found == indexes.end() ? "" : FindKernelUser(&socket, found->second);
}

// Keeps links with one hardware path from moving: they could not be told apart
// on their return.
void SetAsideTwins(std::vector<v1::NetDevice>* links) {
  std::map<std::string, int> counts;
  for (const v1::NetDevice& link : *links) ++counts[link.hardware_path()];
  for (v1::NetDevice& link : *links) {
    if (link.hardware_path().empty() || counts[link.hardware_path()] == 1)
      continue;
    link.set_id(
        absl::StrCat(link.id(), "/", absl::CHexEscape(link.link().name())));
    link.set_hardware_path(
        absl::StrCat(link.hardware_path(), "?", link.link().index()));
    link.set_why_link_cannot_move(
        "it cannot be told from another link of the same port");
  }
}

// Moving an RDMA device remakes the IPoIB links of all its ports.
void MarkRdmaForIpoibLink(const v1::NetDevice& link,
                          const std::vector<v1::Link>& all_links,
                          v1::Rdma* rdma) {
  for (const v1::Link& other : all_links) {
    const bool belongs = other.index() == link.link().index() ||
                         other.lower_index() == link.link().index();
    if (belongs && !other.addresses().empty())
      rdma->set_has_addressed_ipoib(true);
  }
  if (rdma->exclusive() && !link.why_link_cannot_move().empty())
    rdma->set_unusable(
        "moving it would destroy an IPoIB link that is in use: " +
        link.why_link_cannot_move());
}

// Moves the port's own link out of `links` and into `port`.
void JoinLink(const ScanFacts& facts, const Sysfs& sysfs,
              std::vector<v1::NetDevice>* links, v1::NetDevice* port) {
  if (port->hardware_path().empty()) return;
  for (v1::NetDevice& link : *links) {
    if (HardwareFolder(link) != HardwareFolder(*port) ||
        link.link().kind() != "ipoib")
      continue;
    if (link.port() == port->port() || port->rdma().exclusive())
      MarkRdmaForIpoibLink(link, facts.links, port->mutable_rdma());
  }
  auto own = std::ranges::find(*links, port->hardware_path(),
                               &v1::NetDevice::hardware_path);
  // Some drivers number a function's only link after its port on the card.
  const std::string folder = HardwareFolder(*port);
  if (own == links->end() && port->port().empty() &&
      std::ranges::count(*links, folder, HardwareFolder) == 1 &&
      ListDirectory(sysfs.Path(absl::StrCat("class/infiniband/",
                                            port->rdma().name(), "/ports")))
              .size() == 1) {
    own = std::ranges::find(*links, folder, HardwareFolder);
  }
  if (own == links->end()) return;
  *port->mutable_link() = own->link();
  port->set_why_link_cannot_move(own->why_link_cannot_move());
  port->set_uplink(own->uplink());
  port->set_representor(own->representor());
  port->set_parent_of_functions(own->parent_of_functions());
  port->set_resettable(own->resettable());
  port->set_virtual_function(own->virtual_function());
  links->erase(own);
}

// For each link, by its index: the links that it rests on directly.
using Supports = std::map<int, std::vector<const v1::NetDevice*>>;

void CollectBeneath(const Supports& supports, int index,
                    std::vector<const v1::NetDevice*>* beneath) {
  auto found = supports.find(index);
  if (found == supports.end()) return;
  for (const v1::NetDevice* device : found->second) {
    if (std::ranges::count(*beneath, device) > 0) continue;
    beneath->push_back(device);
    CollectBeneath(supports, device->link().index(), beneath);
  }
}

// A child of a bond or a VLAN has the topology and the RDMA device of the
// hardware below it, and the child's addresses depend on that RDMA device.
void AddWhatLiesBeneath(const Sysfs& sysfs,
                        std::vector<v1::NetDevice>* devices) {
  std::map<int, const v1::NetDevice*> by_index;
  std::map<std::string, std::string> software_rdma_by_link;
  for (const v1::NetDevice& device : *devices) {
    if (device.has_link()) by_index[device.link().index()] = &device;
    if (device.has_rdma() && !device.has_link())
      software_rdma_by_link[sysfs.Read(absl::StrCat(
          "class/infiniband/", device.rdma().name(), "/parent"))] = device.id();
  }
  Supports supports;
  for (const auto& [index, device] : by_index) {
    if (device->link().master_index() != 0)
      supports[device->link().master_index()].push_back(device);
    if (by_index.contains(device->link().lower_index()))
      supports[index].push_back(by_index[device->link().lower_index()]);
  }
  // A link with an address, by a software RDMA device's id or a card's folder.
  std::map<std::string, std::string> addressed_links;
  for (v1::NetDevice& device : *devices) {
    if (!device.has_link()) continue;
    std::vector<const v1::NetDevice*> beneath = {&device};
    CollectBeneath(supports, device.link().index(), &beneath);
    std::map<std::string, std::string> function_by_numa_node;
    for (const v1::NetDevice* one : beneath) {
      if (!device.link().addresses().empty()) {
        for (const std::string& key :
             {HardwareFolder(*one), software_rdma_by_link[one->link().name()]})
          addressed_links.emplace(key, Printable(device.link().name()));
      }
      if (!one->pci_address().empty())
        function_by_numa_node.emplace(
            sysfs.Read(PciPath(one->pci_address(), "numa_node")),
            one->pci_address());
      if (device.has_rdma() || !device.rdma_source().empty()) continue;
      device.set_rdma_source(one->has_rdma()
                                 ? one->id()
                                 : software_rdma_by_link[one->link().name()]);
    }
    if (device.hardware_path().empty() && function_by_numa_node.size() == 1)
      device.set_near_pci_address(function_by_numa_node.begin()->second);
  }
  for (v1::NetDevice& device : *devices) {
    if (device.has_rdma())
      device.mutable_rdma()->set_addressed_link(
          addressed_links[device.hardware_path().empty()
                              ? device.id()
                              : HardwareFolder(device)]);
  }
}

}  // namespace

std::vector<v1::NetDevice> DescribeDevices(const ScanFacts& facts,
                                           const ScanOptions& options) {
  std::vector<v1::NetDevice> links = DescribeLinks(facts, options);
  SetAsideTwins(&links);
  std::vector<v1::NetDevice> devices = DescribeRdmaPorts(facts, options);
  for (v1::NetDevice& port : devices)
    JoinLink(facts, options.sysfs, &links, &port);
  for (v1::NetDevice& link : links) {
    if (facts.rdma_is_exclusive && link.link().kind() == "ipoib" &&
        !link.port().empty())
      link.set_why_link_cannot_move(
          "it is remade whenever its RDMA device moves");
    devices.push_back(std::move(link));
  }
  std::ranges::sort(devices, {}, &v1::NetDevice::id);
  for (v1::NetDevice& device : devices) {
    AddPciFacts(options.sysfs, &device);
    if (!device.has_rdma() || CanEndRdmaUse(options.sysfs, device)) continue;
    device.set_resettable(false);
    if (device.rdma().exclusive())
      device.mutable_rdma()->set_unusable(kRdmaCannotMove);
  }
  AddWhatLiesBeneath(options.sysfs, &devices);
  return devices;
}

absl::StatusOr<std::vector<v1::NetDevice>> ScanDevices(
    const ScanOptions& options) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ASSIGN_OR_RETURN(const RoutedLinks routed, ListRoutedLinks(&socket));
  return ScanDevices(options, routed);
}

absl::StatusOr<std::vector<v1::NetDevice>> ScanDevices(
    const ScanOptions& options, const RoutedLinks& routed) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ScanFacts facts;
  ASSIGN_OR_RETURN(facts.links, ListLinks(&socket));
  RETURN_IF_ERROR(FillInAddresses(&socket, &facts.links));
  ASSIGN_OR_RETURN(facts.default_route_links, LinksToTheOutside(&socket));
  facts.default_route_links.insert(routed.uplinks.begin(),
                                   routed.uplinks.end());
  for (const v1::Link& link : facts.links) {
    if (HoldsOneOf(link, routed.uplink_sources))
      facts.default_route_links.insert(link.index());
  }
  facts.multipath_links = routed.multipath;
  AddEbpfPrograms(&socket, &facts.links);
  RETURN_IF_ERROR(AddRdmaFacts(options.sysfs, &facts));
  return DescribeDevices(facts, options);
}

bool HasChangedSilently(const Sysfs& sysfs, const v1::NetDevice& device) {
  if (device.has_link() &&
      device.parent_of_functions() != HasActiveFunctions(sysfs, device))
    return true;
  const v1::Rdma& rdma = device.rdma();
  return device.has_rdma() &&
         (rdma.port_state() != ReadPortState(sysfs, rdma.name(), rdma.port()) ||
          rdma.kernel_user() != KernelUserOf(rdma).value_or(""));
}

}  // namespace drawbridge

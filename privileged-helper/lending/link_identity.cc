#include "privileged-helper/lending/link_identity.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include <string>

#include "absl/strings/string_view.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

bool IsLentLink(const v1::NetDevice& device, absl::string_view lent,
                absl::string_view found, int own_id, bool may_have_moved) {
  const v1::Link link = ParseLink(found);
  if (link.kind() != device.link().kind()) return false;
  const Attributes was = Attributes::After<ifinfomsg>(lent);
  const Attributes is = Attributes::After<ifinfomsg>(found);
  auto is_same = [&](int type) { return was.Bytes(type) == is.Bytes(type); };
  if (!device.hardware_path().empty()) {
    if (link.kind() == "ipoib")
      return link.lower_index() == 0 && !link.leads_elsewhere() &&
             is_same(IFLA_PARENT_DEV_NAME);
    // A virtual function's parent can change the function's permanent address.
    // Before Linux 5.14, that address is all that identifies a link.
    return is_same(IFLA_PARENT_DEV_NAME) &&
           (is_same(IFLA_PERM_ADDRESS) ||
            (device.virtual_function() && was.Has(IFLA_PARENT_DEV_NAME)));
  }
  const std::string& kind = link.kind();
  if (kind == "ipoib")
    return IsIpoibChild(link, device.link().lower_index(), device.link().mac());
  // Whether the link's lower link, far end or socket is still in its original
  // namespace, where a borrower can put none.
  const bool leads_home =
      is.Has(IFLA_LINK_NETNSID) &&
      is.S32(IFLA_LINK_NETNSID) ==
          (was.Has(IFLA_LINK_NETNSID) ? was.S32(IFLA_LINK_NETNSID) : own_id);
  auto vlan_id = [](const Attributes& one) {
    return one.Nested(IFLA_LINKINFO).Nested(IFLA_INFO_DATA).Bytes(IFLA_VLAN_ID);
  };
  if (kind == "vxlan") return leads_home;
  if (kind == "veth")
    return may_have_moved || (leads_home && is_same(IFLA_LINK));
  if (kind == "vlan" && vlan_id(was) != vlan_id(is)) return false;
  if (kind == "vlan" || kind == "macvlan")
    return leads_home && is_same(IFLA_LINK);
  // Before Linux 5.9, ipvlan and macvtap do not say where the lower link is.
  return (kind != "ipvlan" && kind != "macvtap") || is_same(IFLA_LINK);
}

bool IsIpoibChild(const v1::Link& found, int parent,
                  absl::string_view address) {
  // The queue pair number follows a byte of flags, as in "80:00:00:48:".
  auto queue_pair = [](absl::string_view text) {
    return text.size() < 12 ? "" : text.substr(3, 9);
  };
  return parent != 0 && found.lower_index() == parent &&
         !queue_pair(address).empty() &&
         queue_pair(found.mac()) == queue_pair(address);
}

std::string TransitName(const v1::Lease& lease) { return "dbr" + lease.id(); }

bool IsReturnedDevice(const v1::Lease& lease, const v1::NetDevice& device) {
  const v1::Link& lent = lease.device().link();
  if (!device.has_link() ||
      device.hardware_path() != lease.device().hardware_path())
    return false;
  if (!device.hardware_path().empty()) return true;
  // Of virtual links, only IPoIB children come home unfetched, under a
  // borrower's name.
  return device.link().kind() == lent.kind() &&
         (lent.kind() == "ipoib"
              ? IsIpoibChild(device.link(), lent.lower_index(), lent.mac())
              : device.link().name() == TransitName(lease));
}

}  // namespace drawbridge

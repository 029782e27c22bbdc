#include "privileged-helper/restore/link_snapshot.h"

#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/ebpf_programs.h"
#include "privileged-helper/restore/failures.h"
#include "privileged-helper/restore/firewall_hooks.h"
#include "privileged-helper/restore/link_addresses.h"
#include "privileged-helper/restore/link_attributes.h"
#include "privileged-helper/restore/link_ethtool.h"
#include "privileged-helper/restore/link_names.h"
#include "privileged-helper/restore/link_neighbours.h"
#include "privileged-helper/restore/link_nexthops.h"
#include "privileged-helper/restore/link_priorities.h"
#include "privileged-helper/restore/link_routes.h"
#include "privileged-helper/restore/link_sysctls.h"
#include "privileged-helper/restore/sysctl_cache.h"
#include "privileged-helper/restore/traffic_control.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

constexpr uint32_t kLinkFlags = IFF_UP | IFF_NOARP | IFF_PROMISC |
                                IFF_ALLMULTI | IFF_MULTICAST | IFF_DYNAMIC;

// Enough to make it again. Where it is in another namespace, its addresses are
// out of reach, and so is all of it if that namespace is not below ours.
absl::Status SnapshotFarEnd(NetlinkSocket* socket, v1::LinkSnapshot* snapshot) {
  const Attributes link = Attributes::After<ifinfomsg>(snapshot->link());
  const bool is_here = !link.Has(IFLA_LINK_NETNSID);
  const absl::StatusOr<std::string> far_end =
      GetLinkPayload(socket, link.S32(IFLA_LINK),
                     is_here ? kThisNamespace : link.S32(IFLA_LINK_NETNSID));
  if (!far_end.ok()) return OnlyIfTransient(far_end.status());
  snapshot->mutable_far_end()->set_link(*far_end);
  snapshot->mutable_far_end()->set_taken_at(snapshot->taken_at());
  return is_here ? SnapshotAddresses(socket, link.S32(IFLA_LINK),
                                     snapshot->mutable_far_end())
                 : absl::OkStatus();
}

// Returns the name that the link has afterwards.
absl::StatusOr<std::string> RestoreNames(NetlinkSocket* socket, int index,
                                         const v1::LinkSnapshot& snapshot,
                                         const std::string& spare_name,
                                         RestoreFailures* failures) {
  const std::string name = ParseLink(snapshot.link()).name();
  ASSIGN_OR_RETURN(const v1::Link before, GetLink(socket, index));
  const absl::Status renamed = RenameLink(socket, index, name);
  failures->link.Add(renamed);
  // The name that a borrower gave it may be one that another link waits for.
  if (!renamed.ok()) failures->link.Add(RenameLink(socket, index, spare_name));
  failures->others.Add(
      SetAlternativeNames(socket, index, AlternativeNames(snapshot.link())));
  ASSIGN_OR_RETURN(const v1::Link after, GetLink(socket, index));
  if (after.name() != before.name())
    RETURN_IF_ERROR(RemoveIpv4Addresses(socket, index));
  return after.name();
}

void ReportLostHooks(const v1::LinkSnapshot& snapshot, const std::string& name,
                     Failures* failures) {
  if (snapshot.firewall_hooks().empty()) return;
  const std::vector<std::string> present =
      ListFirewallHooks(name).value_or(std::vector<std::string>());
  for (const std::string& hook : snapshot.firewall_hooks()) {
    if (std::ranges::count(present, hook) == 0)
      failures->Add(
          absl::DataLossError("the kernel has taken it out of the nftables " +
                              hook + ", so load the firewall's rules again"));
  }
}

}  // namespace

absl::StatusOr<v1::LinkSnapshot> TakeSnapshot(NetlinkSocket* socket, int index,
                                              SysctlCache* sysctls,
                                              const v1::LinkSnapshot& away) {
  v1::LinkSnapshot snapshot;
  snapshot.set_taken_at(absl::ToUnixSeconds(absl::Now()));
  ASSIGN_OR_RETURN(*snapshot.mutable_link(), GetLinkPayload(socket, index));
  const v1::Link link = ParseLink(snapshot.link());
  RETURN_IF_ERROR(SnapshotAddresses(socket, index, &snapshot));
  RETURN_IF_ERROR(SnapshotNexthops(socket, index, away, &snapshot));
  RETURN_IF_ERROR(SnapshotRoutes(socket, index, away, &snapshot));
  RETURN_IF_ERROR(SnapshotNeighbours(socket, index, &snapshot));
  ASSIGN_OR_RETURN(const LinkSysctls settings,
                   sysctls->Read(socket, snapshot.link()));
  snapshot.mutable_sysctls()->insert(settings.begin(), settings.end());
  RETURN_IF_ERROR(SnapshotTrafficControl(socket, index, &snapshot));
  RETURN_IF_ERROR(SnapshotPrograms(index, &snapshot));
  *snapshot.mutable_ethtool() = TakeEthtoolSnapshot(*socket, link.name());
  snapshot.set_dcb_applications(ReadDcbApplications(socket, link.name()));
  ASSIGN_OR_RETURN(const std::vector<std::string> hooks,
                   ListFirewallHooks(link.name()));
  snapshot.mutable_firewall_hooks()->Assign(hooks.begin(), hooks.end());
  if (link.kind() == "veth") RETURN_IF_ERROR(SnapshotFarEnd(socket, &snapshot));
  return snapshot;
}

RestoreFailures RestoreSnapshot(NetlinkSocket* socket, int index,
                                const v1::LinkSnapshot& snapshot,
                                const v1::LinkSnapshot& away,
                                const std::string& spare_name,
                                const std::string& sysctls,
                                BeforeReordering before_reordering) {
  RestoreFailures failures;
  const absl::StatusOr<std::string> name =
      RestoreNames(socket, index, snapshot, spare_name, &failures);
  failures.link.Add(name.status());
  if (!name.ok()) return failures;
  RestoreAttributes(socket, index, snapshot.link(), &failures);
  failures.others.Add(RestorePrograms(socket, index, snapshot));
  RestoreTrafficControl(socket, index, snapshot, &failures.others);
  RestoreSysctls(sysctls, *name, snapshot, &failures.others);
  failures.others.Add(RestoreToken(socket, index, snapshot.link()));
  // After those, since a program or forwarding can switch a feature off.
  failures.others.Add(RestoreEthtool(*socket, *name, snapshot.ethtool()));

  RestoreAddresses(socket, index, snapshot, AddressPass::kLinkScope,
                   &failures.link);
  failures.link.Add(WithContext(
      socket->Change(LinkRequest(
          RTM_SETLINK, index, FromBytes<ifinfomsg>(snapshot.link()).ifi_flags,
          kLinkFlags)),
      "its flags"));
  RestoreAddresses(socket, index, snapshot, AddressPass::kUsable,
                   &failures.link);
  RestoreRoutes(socket, index, snapshot, away, &failures);
  RestoreNeighbours(socket, index, snapshot, &failures.others);
  RestoreAddresses(socket, index, snapshot, AddressPass::kFinal,
                   &failures.link);
  failures.routes.Add(SettleRoutes(socket, index, snapshot, before_reordering));
  failures.others.Add(
      RestoreDcbApplications(socket, *name, snapshot.dcb_applications()));
  ReportLostHooks(snapshot, *name, &failures.others);
  return failures;
}

}  // namespace drawbridge

#include "privileged-helper/lending/child_leases.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "glog/logging.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/link_identity.h"
#include "privileged-helper/lending/transitions.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/restore/link_names.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/children.h"
#include "rules/terms.h"

namespace drawbridge {
namespace {

// Sets `found` if the child is where it was lent.
absl::StatusOr<ChildObservation> FindChild(NetlinkSocket* socket,
                                           const v1::LeaseRecord& record,
                                           std::optional<int> anchor,
                                           v1::Link* found) {
  const v1::Lease& lease = record.lease();
  const absl::StatusOr<std::string> payload = GetLinkPayload(
      socket, lease.lent_index(), record.namespace_id(), record.lent_name());
  // Ending a tunnel's lease deletes its anchor, so no tunnel can be lost.
  const ChildObservation missing = IsTunnel(lease.child())
                                       ? ChildObservation::kLetGo
                                       : ChildObservation::kMissing;
  if (absl::IsNotFound(payload.status())) return missing;
  if (absl::IsInvalidArgument(payload.status()))
    return ChildObservation::kNamespaceDied;
  RETURN_IF_ERROR(payload.status());
  v1::Link link = ParseLink(*payload);
  // A borrower can swap in a link of their own, but not one on our parent link.
  // A macvlan of a macvlan rests on the link below both, and so does an ipvlan.
  const v1::Link& parent = lease.device().link();
  const bool names_parent =
      Attributes::After<ifinfomsg>(*payload).S32(IFLA_LINK) ==
          anchor.value_or(parent.index()) ||
      (!anchor && parent.kind().starts_with(link.kind().substr(0, 4)));
  const bool tells_namespace = link.kind() == kVlan || link.kind() == kMacvlan;
  const bool is_ours =
      IsTunnel(lease.child())
          ? link.kind() == kVxlan && link.leads_elsewhere()
          : link.kind() == (anchor ? kMacvlan : lease.child().type()) &&
                names_parent && (!tells_namespace || link.leads_elsewhere());
  if (!is_ours) return missing;
  *found = std::move(link);
  return ChildObservation::kThere;
}

}  // namespace

// A namespace has one owner, so its inode tells users apart too.
std::string ChildLeases::RecordKey(const v1::LeaseKey& key,
                                   const NetNamespace& borrower) {
  return absl::StrCat(key.device_id(), "#", borrower.inode(), "-",
                      key.child().number());
}

absl::StatusOr<bool> ChildLeases::DeleteOnArrival(NetlinkSocket* socket,
                                                  v1::LeaseRecord* record) {
  ASSIGN_OR_RETURN(const std::vector<v1::Link> links, ListLinks(socket));
  for (const v1::Link& link : links) {
    if (!IsIpoibChild(link, record->lease().device().link().index(),
                      record->child_address()))
      continue;
    RETURN_IF_ERROR(socket->Change(LinkRequest(RTM_DELLINK, link.index())));
    return true;
  }
  if (record->lease().state() != v1::Lease::RETURNING)
    SetState(journal_, record, v1::Lease::RETURNING);
  const absl::Time limit =
      absl::FromUnixSeconds(record->lease().since()) + kArrivalTime;
  parts_.timer->ScheduleAt(limit);
  return absl::Now() >= limit;
}

absl::StatusOr<std::optional<v1::LeaseRecord>> ChildLeases::ReconcileAndGet(
    const std::string& key, bool was_made) {
  std::optional<v1::LeaseRecord> record = journal_->Find(key);
  if (!record) return record;
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  v1::Lease* lease = record->mutable_lease();
  ASSIGN_OR_RETURN(const std::optional<int> anchor,
                   parts_.safeguards->AnchorOf(&socket, *lease));
  v1::Link link;
  ASSIGN_OR_RETURN(const ChildObservation seen,
                   FindChild(&socket, *record, anchor, &link));
  const ChildStep step = NextChildStep(lease->state(), seen, was_made);
  if (step == ChildStep::kMarkLent) {
    if (!NoteMac(link.mac(), lease) && lease->state() == v1::Lease::LENT &&
        !record->child_address().empty())
      return record;
    lease->set_lent_index(link.index());
    if (record->child_address().empty()) record->set_child_address(link.mac());
    SetState(journal_, &*record, v1::Lease::LENT);
    return record;
  }
  parts_.safeguards->ReleaseNamespace(*lease);
  if (seen == ChildObservation::kNamespaceDied &&
      lease->child().type() == kIpoib) {
    ASSIGN_OR_RETURN(const bool is_over, DeleteOnArrival(&socket, &*record));
    if (!is_over) return record;
  }
  if (step == ChildStep::kEnd) {
    if (anchor)
      RETURN_IF_ERROR(socket.Change(LinkRequest(RTM_DELLINK, *anchor)));
    if (lease->state() != v1::Lease::LENDING)
      EndLoan("returned", *lease, parts_.safeguards);
    RETURN_IF_ERROR(journal_->Erase(key));
    return std::nullopt;
  }
  if (lease->state() != v1::Lease::LOST) {
    LOG(WARNING) << DescribeLease(*lease) << " is no longer where it was lent";
    SetState(journal_, &*record, v1::Lease::LOST);
  }
  return record;
}

absl::StatusOr<v1::Lease> ChildLeases::Lend(const Caller& caller,
                                            const v1::LendRequest& request,
                                            const v1::NetDevice& parent,
                                            const Terms& terms) {
  const NetNamespace& target = *caller.origin;
  const std::string key = RecordKey(request.key(), target);
  auto lock = journal_->Lock(key);
  ASSIGN_OR_RETURN(std::optional<v1::LeaseRecord> record, ReconcileAndGet(key));
  if (record && record->lease().state() == v1::Lease::LENT &&
      record->lease().child().SerializeAsString() ==
          request.key().child().SerializeAsString())
    return record->lease();
  if (record)
    return absl::FailedPreconditionError(
        "the child is already lent; give it back first");

  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  record.emplace().mutable_header()->set_key(key);
  ASSIGN_OR_RETURN(const int namespace_id, AssignNamespaceId(&socket, target));
  if (GetLinkByName(&socket, request.link_name(), namespace_id).ok())
    return absl::AlreadyExistsError("there is already a link named " +
                                    request.link_name());
  v1::Lease* lease = record->mutable_lease();
  *lease = NewLease(caller.uid, request.key(), parent, terms);
  lease->mutable_loan()->set_start(lease->since());
  lease->set_state(v1::Lease::LENDING);
  lease->set_namespace_inode(target.inode());
  record->set_namespace_id(namespace_id);
  // Older kernels refuse a name that is in use here, wherever the link is to
  // go.
  const bool is_name_ours = GetLinkByName(&socket, request.link_name()).ok();
  record->set_lent_name(is_name_ours ? TransitName(*lease)
                                     : request.link_name());
  if (caller.node) *record->mutable_node() = *caller.node;
  RETURN_IF_ERROR(journal_->Save(&*record));

  absl::Status made = parts_.safeguards->HoldNamespace(*record, target);
  if (made.ok() && (IsTunnel(lease->child()) ||
                    (!terms.is_trusted && lease->child().type() == kVlan))) {
    made = parts_.safeguards->MakeAnchoredChild(&socket, *record, target);
  } else if (made.ok()) {
    made = socket.Change(NewChildRequest(parent.link().index(), lease->child(),
                                         record->lent_name())
                             .PutU32(IFLA_NET_NS_FD, target.fd()));
  }
  ASSIGN_OR_RETURN(const std::optional<v1::LeaseRecord> lent,
                   ReconcileAndGet(key, made.ok()));
  if (lent && lent->lease().state() == v1::Lease::LOST)
    return LostError(/*is_child=*/true);
  if (lent && made.ok() && is_name_ours) {
    absl::StatusOr<NetlinkSocket> there = target.OpenNetlink();
    made = there.ok() ? RenameLink(&*there, lent->lease().lent_index(),
                                   request.link_name())
                      : there.status();
    if (!made.ok()) RETURN_IF_ERROR(Delete(key).status());
  }
  if (!made.ok() || !lent)
    return absl::FailedPreconditionError(
        absl::StrCat("the kernel refused the ", DescribeChild(lease->child()),
                     ": ", made.message()));
  LogLoan(lent->lease());
  return lent->lease();
}

absl::StatusOr<GiveBackResult> ChildLeases::Delete(const std::string& key) {
  ASSIGN_OR_RETURN(std::optional<v1::LeaseRecord> record, ReconcileAndGet(key));
  if (!record || record->lease().state() == v1::Lease::RETURNING)
    return GiveBackResult::kReturned;
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ASSIGN_OR_RETURN(const std::optional<int> anchor,
                   parts_.safeguards->AnchorOf(&socket, record->lease()));
  if (record->lease().state() == v1::Lease::LOST && !anchor)
    return GiveBackResult::kLost;
  SetState(journal_, &*record, v1::Lease::RETURNING);
  // An older kernel lets a tunnel's holder move it off its anchor.
  const absl::Status deleted = socket.Change(
      anchor && !IsTunnel(record->lease().child())
          ? LinkRequest(RTM_DELLINK, *anchor)
          : LinkRequest(RTM_DELLINK, record->lease().lent_index())
                .PutU32(IFLA_TARGET_NETNSID, record->namespace_id()));
  ASSIGN_OR_RETURN(record, ReconcileAndGet(key));
  if (!record || record->lease().state() == v1::Lease::RETURNING)
    return GiveBackResult::kReturned;
  return absl::FailedPreconditionError(
      absl::StrCat("delete the child: ", deleted.message()));
}

}  // namespace drawbridge

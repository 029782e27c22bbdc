#include "privileged-helper/lending/child_loans.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/children.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "privileged-helper/journal/record_files.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// A namespace has one owner, so this tells users apart too.
std::string RecordKey(const v1::LeaseKey& key, const NetNamespace& borrower) {
  return absl::StrCat(key.device_id(), "#", borrower.inode(), "-",
                      key.child().number());
}

absl::Status LostError() {
  return absl::DataLossError(
      "the child is not where it was lent, and stays charged to its borrower "
      "until that namespace ends");
}

}  // namespace

std::vector<v1::Lease> ChildLoans::Leases() const { return LeasesOf(journal_); }

absl::StatusOr<std::optional<v1::LeaseRecord>> ChildLoans::Reconciled(
    NetlinkSocket* socket, const std::string& key, bool was_made) {
  std::optional<v1::LeaseRecord> record = journal_.Find(key);
  if (!record) return record;
  v1::Lease* lease = record->mutable_lease();
  const absl::StatusOr<v1::Link> link = GetLentLink(socket, *record);
  const bool has_died = absl::IsInvalidArgument(link.status()) ||
                        record->header().boot_id() != CurrentBootId();
  if (!has_died && !absl::IsNotFound(link.status()))
    RETURN_IF_ERROR(link.status());
  const bool is_there =
      !has_died && link.ok() && link->kind() == lease->child().type();
  // In these two states, it was never made, or we have deleted it.
  if (has_died || (!is_there && !was_made &&
                   (lease->state() == v1::Lease::LENDING ||
                    lease->state() == v1::Lease::RETURNING))) {
    LOG_IF(INFO, lease->state() != v1::Lease::LENDING)
        << "returned " << DescribeLease(*lease);
    RETURN_IF_ERROR(journal_.Erase(key));
    return std::nullopt;
  }
  if (const v1::Lease::State state =
          is_there ? v1::Lease::LENT : v1::Lease::LOST;
      state != lease->state()) {
    LOG_IF(WARNING, !is_there)
        << DescribeLease(*lease) << " is no longer where it was lent";
    if (is_there) lease->set_lent_index(link->index());
    lease->set_state(state);
    lease->set_since(absl::ToUnixSeconds(absl::Now()));
    journal_.Note(&*record);
  }
  return record;
}

absl::StatusOr<v1::Lease> ChildLoans::Lend(uid_t uid,
                                           const v1::LendRequest& request,
                                           const v1::Device& parent,
                                           const NetNamespace& target) {
  const std::string key = RecordKey(request.key(), target);
  auto lock = journal_.Lock(key);
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ASSIGN_OR_RETURN(std::optional<v1::LeaseRecord> record,
                   Reconciled(&socket, key));
  if (record && record->lease().state() == v1::Lease::LENT &&
      record->lease().child().SerializeAsString() ==
          request.key().child().SerializeAsString())
    return record->lease();
  if (record)
    return absl::FailedPreconditionError(
        "the child is already lent; give it back first");

  record.emplace().mutable_header()->set_key(key);
  ASSIGN_OR_RETURN(const int namespace_id, AssignNamespaceId(&socket, target));
  if (GetLinkByName(&socket, request.link_name(), namespace_id).ok())
    return absl::AlreadyExistsError("there is already a link named " +
                                    request.link_name());
  record->set_namespace_id(namespace_id);
  record->set_lent_name(request.link_name());
  v1::Lease* lease = record->mutable_lease();
  *lease = NewLease(uid, request.key(), parent);
  lease->set_state(v1::Lease::LENDING);
  lease->set_namespace_inode(target.inode());
  RETURN_IF_ERROR(journal_.Save(&*record));

  const absl::Status made = socket.Change(NewChildRequest(
      parent.link().index(), lease->child(), request.link_name(), target.fd()));
  ASSIGN_OR_RETURN(const std::optional<v1::LeaseRecord> lent,
                   Reconciled(&socket, key, made.ok()));
  // Whatever the kernel's code, it must not read as "there is no such device".
  if (!made.ok() || !lent)
    return absl::FailedPreconditionError(
        absl::StrCat("the kernel refused the ", DescribeChild(lease->child()),
                     ": ", made.message()));
  if (lent->lease().state() == v1::Lease::LOST) return LostError();
  LOG(INFO) << "lent " << DescribeLease(*lease) << " to node " << lease->node();
  return lent->lease();
}

absl::Status ChildLoans::Delete(const std::string& key) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ASSIGN_OR_RETURN(std::optional<v1::LeaseRecord> record,
                   Reconciled(&socket, key));
  if (!record) return absl::OkStatus();
  if (record->lease().state() == v1::Lease::LOST) return LostError();
  record->mutable_lease()->set_state(v1::Lease::RETURNING);
  journal_.Note(&*record);
  const absl::Status deleted =
      socket.Change(LinkRequest(RTM_DELLINK, record->lease().lent_index())
                        .PutU32(IFLA_TARGET_NETNSID, record->namespace_id()));
  ASSIGN_OR_RETURN(record, Reconciled(&socket, key));
  return record ? absl::FailedPreconditionError(
                      absl::StrCat("delete the child: ", deleted.message()))
                : absl::OkStatus();
}

absl::Status ChildLoans::GiveBack(const v1::LeaseKey& key,
                                  const NetNamespace& source) {
  auto lock = journal_.Lock(RecordKey(key, source));
  return journal_.Find(RecordKey(key, source))
             ? Delete(RecordKey(key, source))
             : absl::NotFoundError("you hold no lease on that child");
}

absl::Status ChildLoans::Revoke(const std::string& lease_id) {
  const std::vector<std::string> keys = KeysOfLease(journal_, lease_id);
  if (keys.empty())
    return absl::NotFoundError(
        absl::StrCat("there is no lease ", Quoted(lease_id)));
  auto lock = journal_.Lock(keys[0]);
  // Another lease may have taken the key meanwhile.
  if (KeysOfLease(journal_, lease_id) != keys) return absl::OkStatus();
  LOG(INFO) << "revoking lease " << lease_id;
  return Delete(keys[0]);
}

void ChildLoans::Sweep() {
  const std::vector<std::string> keys =
      journal_.KeysWhere([](const v1::LeaseRecord&) { return true; });
  if (keys.empty()) return;
  absl::StatusOr<NetlinkSocket> socket = NetlinkSocket::Open();
  for (const std::string& key : keys) {
    auto lock = journal_.Lock(key);
    LogIfError(
        socket.ok() ? Reconciled(&*socket, key).status() : socket.status(),
        "check on " + key);
  }
}

}  // namespace drawbridge

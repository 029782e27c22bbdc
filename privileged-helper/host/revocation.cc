#include "privileged-helper/host/revocation.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/host/function_resets.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/lending/reclaimer.h"
#include "privileged-helper/lending/restorer.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// The key of the lease's record, or no key if the caller may see none.
std::vector<std::string> KeysOfLease(const LeaseJournal& journal,
                                     const std::string& lease_id, uid_t uid) {
  return journal.KeysWhere([&](const v1::LeaseRecord& record) {
    return record.lease().id() == lease_id &&
           (uid == 0 || record.lease().uid() == uid);
  });
}

absl::Status RevokeChild(const LeaseStores& stores, const std::string& key,
                         const std::string& lease_id) {
  auto lock = stores.child_journal->Lock(key);
  // Another lease may have taken the key meanwhile.
  if (FindLease(*stores.child_journal, key).value_or(v1::Lease()).id() !=
      lease_id)
    return absl::OkStatus();
  LOG(INFO) << "revoking lease " << lease_id;
  ASSIGN_OR_RETURN(const GiveBackResult result, stores.children->Delete(key));
  return result == GiveBackResult::kLost ? LostError(/*is_child=*/true)
                                         : absl::OkStatus();
}

// For a lease with a problem. Tries once more to restore the device, and ends
// the lease either way, unless a reset is still running.
absl::Status Abandon(const LeaseStores& stores, const FunctionResets& resets,
                     v1::LeaseRecord record) {
  const std::string key = record.header().key();
  Restorer* restorer = stores.devices->restorer();
  stores.journal->SaveBestEffort(&record);
  if (record.lease().state() == v1::Lease::RESTORING) {
    restorer->RetryNow(record);
    RETURN_IF_ERROR(
        restorer->Advance(std::move(record), /*namespace_lives=*/false));
  }
  const std::optional<v1::LeaseRecord> left = stores.journal->Find(key);
  if (!left || left->lease().problem().empty() || resets.IsRunning(*left))
    return absl::OkStatus();
  LOG(WARNING) << DescribeLease(left->lease())
               << " is left as it is: " << left->lease().problem();
  return restorer->Drop(*left);
}

absl::Status FetchOrReset(Lender* lender, FunctionResets* resets,
                          v1::LeaseRecord before, const NetNamespace& source) {
  ASSIGN_OR_RETURN(std::optional<v1::LeaseRecord> record,
                   lender->reclaimer()->ReconcileAndGet(std::move(before)));
  if (!record ||
      lender->reclaimer()
              ->BringHome(*record, &source, /*end_lease=*/true)
              .value_or(GiveBackResult::kLost) == GiveBackResult::kReturned)
    return absl::OkStatus();
  record = lender->stores().journal->Find(record->header().key());
  if (!record) return absl::OkStatus();
  record->clear_stays_reserved();
  return WithContext(
      resets->Start(&*record),
      "the link is out of reach, and stays charged to its borrower");
}

}  // namespace

absl::StatusOr<std::optional<v1::Lease>> RevokeLease(
    Lender* lender, FunctionResets* resets,
    const v1::RevokeLeaseRequest& request, const Caller& caller) {
  const std::string& lease_id = request.lease_id();
  const LeaseStores stores = lender->stores();
  if (const std::vector<std::string> keys =
          KeysOfLease(*stores.child_journal, lease_id, caller.uid);
      !keys.empty()) {
    RETURN_IF_ERROR(RevokeChild(stores, keys[0], lease_id));
    return std::nullopt;
  }
  const std::vector<std::string> keys =
      KeysOfLease(*stores.journal, lease_id, caller.uid);
  if (keys.empty())
    return absl::NotFoundError(
        absl::StrCat("there is no lease ", Quoted(lease_id)));
  auto lock = stores.journal->Lock(keys[0]);
  std::optional<v1::LeaseRecord> record = stores.journal->Find(keys[0]);
  if (!record || record->lease().id() != lease_id) return std::nullopt;
  const v1::Lease lease = record->lease();
  // The next borrower would get a device that has not been reset or restored.
  if (!lease.problem().empty() &&
      (caller.uid != 0 || request.keep_unrestored()))
    return absl::PermissionDeniedError(
        "only root may end the lease of a device that is not restored: " +
        lease.problem());
  record->clear_stays_reserved();
  RETURN_IF_ERROR(
      lease.problem().empty()
          ? FetchOrReset(lender, resets, *std::move(record), *caller.origin)
          : Abandon(stores, *resets, *std::move(record)));
  LOG(INFO) << "revoked " << DescribeLease(lease) << " for uid " << caller.uid;
  return FindLease(*stores.journal, keys[0]);
}

}  // namespace drawbridge

#include "privileged-helper/node/grants/transitions.h"

#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "google/protobuf/util/message_differencer.h"
#include "privileged-helper/node/grants/device_use.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/neighbours/address_conflict.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/grant_status.h"

namespace drawbridge {

GrantStep NextGrantStep(const v1::GrantRecord& record,
                        const GrantObservation& seen) {
  if (!record.has_sandbox())
    return seen.has_candidate ? GrantStep::kAttach : GrantStep::kWait;
  if (seen.sandbox_goes_on &&
      record.status().state() == v1::GrantStatus::ATTACHED)
    return GrantStep::kRefresh;
  return seen.has_candidate ? GrantStep::kDetachAndAttach : GrantStep::kDetach;
}

absl::Duration PauseAfter(const absl::Status& failure,
                          const v1::GrantStatus& before) {
  if (absl::IsInvalidArgument(failure)) return absl::Minutes(1);
  // Two pods that want one address can each have heard the other.
  const bool is_new_conflict = !AddressInUse(failure).empty() &&
                               AddressInUse(failure) != before.address_in_use();
  return absl::IsUnavailable(failure) || is_new_conflict ? absl::ZeroDuration()
                                                         : absl::Seconds(5);
}

bool MayBecome(const v1::GrantRecord& record, const v1::GrantRequest& request) {
  const bool may_renumber =
      !record.has_sandbox() && !record.status().address_in_use().empty();
  auto what_must_stay = [&](v1::DeviceGrant device) {
    if (may_renumber)
      device.mutable_net()->mutable_interface()->clear_addresses();
    return device;
  };
  return std::ranges::equal(record.request().devices(), request.devices(),
                            google::protobuf::util::MessageDifferencer::Equals,
                            what_must_stay, what_must_stay);
}

absl::Status CheckAttached(const v1::GrantRecord& record,
                           const v1::Sandbox& sandbox, absl::Time now) {
  const v1::GrantStatus& status = record.status();
  const bool is_attached = status.state() == v1::GrantStatus::ATTACHED;
  std::string reason = status.error();
  if (is_attached && record.has_sandbox() &&
      status.pod_uid() != sandbox.pod_uid()) {
    reason = absl::StrCat(
        GivesLink(record) ? "a link" : "an RDMA device in exclusive mode",
        " can be in only one pod, and the pod with uid ", status.pod_uid(),
        " has it");
  } else if (!IsFor(record, sandbox.pod_uid())) {
    reason = GivesCpus(record)
                 ? "CPUs serve one pod at a time, and this pod has not been "
                   "given them; see its events"
                 : "this pod is not yet among those that it is reserved for";
  } else if (reason.empty() &&
             (!is_attached || (record.has_sandbox() &&
                               record.sandbox().id() != sandbox.id()))) {
    reason = "its devices are not in the pod yet";
  }
  if (reason.empty() && HasLinkBeingProbed(status))
    reason = "its addresses are still being probed for";
  if (reason.empty() && now < absl::FromUnixSeconds(status.held_until()) &&
      std::ranges::any_of(status.attachments(), &v1::Attachment::awaits_probe))
    reason =
        "its link has no carrier yet, so its addresses cannot be probed for";
  if (reason.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("claim ", record.request().key().claim_uid(), ": ", reason));
}

}  // namespace drawbridge

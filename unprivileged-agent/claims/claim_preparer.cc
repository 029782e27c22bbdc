#include "unprivileged-agent/claims/claim_preparer.h"

#include <algorithm>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/helper.pb.h"
#include "proto/kubelet_dra.pb.h"
#include "rules/problems.h"
#include "rules/unavailable_device.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_reporter.h"
#include "unprivileged-agent/claims/claim_users.h"
#include "unprivileged-agent/claims/device_metadata.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/claims/node_pods.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// The kubelet waits 45 s.
constexpr absl::Duration kPatience = absl::Seconds(30);
// A device can be missing for a moment while a helper restarts.
constexpr absl::Duration kPatienceForDevice = absl::Seconds(5);

absl::Status RetryTransient(const std::stop_token& stop,
                            absl::FunctionRef<absl::Status()> attempt) {
  const absl::Time started = absl::Now();
  Backoff backoff(absl::Milliseconds(25), absl::Seconds(1));
  while (true) {
    absl::Status status = attempt();
    const absl::Duration spent = absl::Now() - started;
    const bool may_pass =
        absl::IsUnavailable(status) || absl::IsAborted(status) ||
        absl::IsDeadlineExceeded(status) ||
        (absl::IsNotFound(status) && spent < kPatienceForDevice);
    if (!may_pass || spent > kPatience ||
        !SleepUnlessStopped(backoff.Next(), stop))
      return status;
  }
}

}  // namespace

v1::GrantKey ClaimPreparer::KeyOf(const ObjectRef& claim) const {
  v1::GrantKey key;
  key.set_family(parts_.family->id());
  key.set_claim_uid(claim.uid);
  return key;
}

absl::StatusOr<Allocation> ClaimPreparer::Read(const ObjectRef& claim) const {
  const absl::StatusOr<Json> object = parts_.api->Get(ClaimPath(claim));
  if (absl::IsNotFound(object.status()))
    return absl::FailedPreconditionError("the claim no longer exists");
  RETURN_IF_ERROR(object.status());
  ASSIGN_OR_RETURN(
      Allocation allocation,
      ReadAllocation(*object, claim, parts_.family->driver_name()));
  ASSIGN_OR_RETURN(allocation.pods, FindUsers(parts_.api, *object, node_name_));
  if (!parts_.family->serves_one_pod() || allocation.pods.size() <= 1)
    return allocation;
  // An older pod of a PodGroup can be bound later, and must not displace it.
  ASSIGN_OR_RETURN(const std::optional<v1::GrantStatus> grant,
                   parts_.helper->FindGrant(KeyOf(claim)));
  const std::vector<ObjectRef> served =
      FromGrantNote(grant.value_or(v1::GrantStatus()).note())
          .value_or(Allocation())
          .pods;
  std::ranges::stable_partition(allocation.pods, [&](const ObjectRef& pod) {
    return std::ranges::count(served, pod.uid, &ObjectRef::uid) > 0;
  });
  allocation.pods.resize(1);
  return allocation;
}

absl::StatusOr<v1::GrantRequest> ClaimPreparer::GrantFor(
    const Allocation& allocation, bool update_only) const {
  v1::GrantRequest request;
  request.set_update_only(update_only);
  *request.mutable_key() = KeyOf(allocation.claim);
  request.set_note(ToGrantNote(allocation));
  request.set_claim_name(
      absl::StrCat(allocation.claim.name_space, "/", allocation.claim.name));
  for (const ObjectRef& pod : allocation.pods) {
    request.add_pod_uids(pod.uid);
    ASSIGN_OR_RETURN(const NodePods::Use use,
                     parts_.pods->UseOf(pod, allocation.claim.name));
    if (use.in_user_namespace) request.set_in_user_namespace(true);
    if (use.is_unnamed || parts_.family->serves_every_container())
      request.add_whole_pod_uids(pod.uid);
  }
  for (const AllocatedDevice& device : allocation.devices) {
    if (device.admin_access) continue;
    v1::DeviceGrant* grant = request.add_devices();
    Problems problems;
    for (const Json& config : device.configs)
      parts_.family->ReadConfig(config, "", grant, &problems);
    parts_.family->CheckLimits(*grant, &problems);
    RETURN_IF_ERROR(WithContext(
        problems.ToStatus(),
        absl::StrCat("the configuration of request ", Quoted(device.request))));

    const std::optional<DeviceRef> known =
        device.pool == node_name_
            ? parts_.names->Find(device.name)
            : parts_.family->FindInSharedPool(device.pool, device.name);
    if (!known)
      return absl::NotFoundError(absl::StrCat(
          "this node has no device ", Quoted(device.pool + "/" + device.name)));
    grant->set_device_id(known->id);
    grant->set_share(known->share);
  }
  if (parts_.published)
    RETURN_IF_ERROR(AddMetadataFiles(allocation, parts_.family->driver_name(),
                                     parts_.published, &request));
  if (parts_.refiner != nullptr) {
    std::string warning;
    RETURN_IF_ERROR(parts_.refiner->Refine(allocation, &request, &warning));
    if (!warning.empty() && !update_only)
      parts_.reporter->OnWarning(allocation, "AdmissionWarning", warning);
  }
  return request;
}

absl::StatusOr<dra::PrepareResult> ClaimPreparer::Grant(
    Attempt* attempt) const {
  const Allocation& allocation = attempt->allocation.value();
  const absl::StatusOr<v1::GrantRequest> request =
      GrantFor(allocation, /*update_only=*/false);
  attempt->is_unavailable = absl::IsNotFound(request.status());
  RETURN_IF_ERROR(request.status());
  absl::StatusOr<v1::GrantResponse> granted = v1::GrantResponse();
  if (!request->devices().empty()) {
    if (allocation.pods.empty())
      return absl::FailedPreconditionError("the claim is reserved for no pod");
    granted = parts_.helper->Grant(*request);
    attempt->is_unavailable = RefusalMeansUnavailable(granted.status());
  }
  RETURN_IF_ERROR(granted.status());
  if (parts_.refiner != nullptr) {
    if (const auto warning = parts_.refiner->Review(*request, *granted))
      parts_.reporter->OnWarning(allocation, warning->reason, warning->message);
  }

  dra::PrepareResult result;
  int next_id = 0;
  for (const AllocatedDevice& device : allocation.devices) {
    dra::PreparedDevice* prepared = result.add_devices();
    prepared->add_request_names(device.MainRequest());
    prepared->set_pool_name(device.pool);
    prepared->set_device_name(device.name);
    if (!device.share_id.empty()) prepared->set_share_id(device.share_id);
    if (device.admin_access) continue;
    for (const auto* ids :
         {&granted->cdi_device_ids(), &granted->vendor_cdi_device_ids()}) {
      if (next_id < ids->size() && !ids->at(next_id).empty())
        prepared->add_cdi_device_ids(ids->at(next_id));
    }
    ++next_id;
  }
  return result;
}

absl::Status ClaimPreparer::End(const ObjectRef& claim) const {
  RETURN_IF_ERROR(parts_.helper->Revoke(KeyOf(claim)));
  return parts_.refiner == nullptr ? absl::OkStatus()
                                   : parts_.refiner->Release(claim.uid);
}

// A claim that was never unprepared can have been allocated anew.
bool ClaimPreparer::EndEarlierGrant(const Allocation& allocation) const {
  const std::optional<v1::GrantStatus> grant =
      parts_.helper->FindGrant(KeyOf(allocation.claim)).value_or(std::nullopt);
  if (!grant || grant->in_use()) return false;
  const absl::StatusOr<Allocation> granted = FromGrantNote(grant->note());
  return granted.ok() && !IsStillAllocated(*granted, allocation.object) &&
         End(allocation.claim).ok();
}

absl::StatusOr<dra::PrepareResult> ClaimPreparer::KeepTrying(
    const ObjectRef& claim, const std::stop_token& stop,
    Attempt* attempt) const {
  absl::StatusOr<dra::PrepareResult> result;
  absl::Status status = RetryTransient(stop, [&]() -> absl::Status {
    attempt->is_unavailable = false;
    // What stands in the way can be a pod that the claim is about to lose.
    if (!attempt->allocation || parts_.family->serves_one_pod()) {
      ASSIGN_OR_RETURN(attempt->allocation, Read(claim));
    }
    result = Grant(attempt);
    if (!result.ok() && EndEarlierGrant(*attempt->allocation))
      result = Grant(attempt);
    return result.status();
  });
  if (status.ok()) return result;
  // A failure that our own stop has cut short may have been about to pass.
  if (stop.stop_requested()) attempt->is_unavailable = false;
  if (parts_.refiner != nullptr && parts_.refiner->HoldsAnything(claim.uid)) {
    if (const auto grant = parts_.helper->FindGrant(KeyOf(claim));
        grant.ok() && !grant->has_value())
      LogIfError(parts_.refiner->Release(claim.uid), "undo a failed prepare");
  }
  return status;
}

absl::StatusOr<dra::PrepareResult> ClaimPreparer::Prepare(
    const ObjectRef& claim, const std::stop_token& stop) {
  auto lock = parts_.locks->Lock(LockName(KeyOf(claim)));
  Attempt attempt;
  absl::StatusOr<dra::PrepareResult> result = KeepTrying(claim, stop, &attempt);
  if (result.ok() || !attempt.allocation) return result;
  absl::Status status = result.status();
  if (attempt.is_unavailable)
    status = {status.code(),
              absl::StrCat(status.message(), kUnavailableAdvice)};
  parts_.reporter->OnPrepareFailed(*attempt.allocation, status,
                                   attempt.is_unavailable);
  return status;
}

bool ClaimPreparer::Reserve(const ObjectRef& claim,
                            const std::stop_token& stop) {
  auto lock = parts_.locks->Lock(LockName(KeyOf(claim)));
  Attempt attempt;
  const absl::Status status = KeepTrying(claim, stop, &attempt).status();
  if (status.ok() || !attempt.is_unavailable) return true;
  parts_.reporter->OnPrepareFailed(
      attempt.allocation.value(),
      {status.code(),
       absl::StrCat(status.message(), ". The scheduler will choose again")},
      /*is_unavailable=*/true);
  return false;
}

bool ClaimPreparer::GiveWay(const ObjectRef& claim) {
  if (parts_.refiner == nullptr || !parts_.refiner->HoldsAnything(claim.uid))
    return false;
  auto lock = parts_.locks->Lock(LockName(KeyOf(claim)));
  const std::optional<v1::GrantStatus> grant =
      parts_.helper->FindGrant(KeyOf(claim)).value_or(std::nullopt);
  // For any other pod of the claim, the kubelet may count it as prepared.
  const absl::StatusOr<Allocation> allocation = Read(claim);
  if (!grant || grant->in_use() || !allocation.ok() ||
      allocation->pods.size() != 1)
    return false;
  LogIfError(End(claim), "undo the prepare of the claim " + claim.name);
  return true;
}

absl::Status ClaimPreparer::Update(const ObjectRef& claim) {
  auto lock = parts_.locks->Lock(LockName(KeyOf(claim)));
  ASSIGN_OR_RETURN(const Allocation allocation, Read(claim));
  const absl::StatusOr<v1::GrantRequest> request =
      GrantFor(allocation, /*update_only=*/true);
  if (absl::IsInvalidArgument(request.status()))
    parts_.reporter->OnPrepareFailed(allocation, request.status(),
                                     /*is_unavailable=*/false);
  RETURN_IF_ERROR(request.status());
  return parts_.helper->Grant(*request).status();
}

absl::Status ClaimPreparer::Unprepare(const ObjectRef& claim,
                                      const std::stop_token& stop) {
  auto lock = parts_.locks->Lock(LockName(KeyOf(claim)));
  return RetryTransient(stop, [&] { return End(claim); });
}

}  // namespace drawbridge

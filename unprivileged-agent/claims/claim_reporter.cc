#include "unprivileged-agent/claims/claim_reporter.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/text.h"
#include "google/protobuf/util/message_differencer.h"
#include "proto/helper.pb.h"
#include "rules/grant_status.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/events.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"

namespace drawbridge {
namespace {

constexpr size_t kMaxMessageSize = 1024;
constexpr char kAttached[] = "Attached";

std::string MemlockAdvice(uint64_t limit) {
  return absl::StrCat(
      "this node lets a container lock only ", limit / 1024,
      " KiB, which is too little for most RDMA programs. "
      "That is the hard memlock limit that the node was started with, and "
      "nothing inside the node can raise it. "
      "Ask the host's administrator for LimitMEMLOCK=infinity in "
      "user@.service, or memlock in /etc/security/limits.conf; "
      "then start the node again, with its memlock ulimit at -1");
}

}  // namespace

ClaimReporter::ClaimReporter(ApiClient* client, const DeviceFamily* family,
                             std::string node_name)
    : client_(client), family_(family), node_name_(std::move(node_name)) {}

void ClaimReporter::Enqueue(Report report) {
  report.message = Printable(report.message).substr(0, kMaxMessageSize);
  const std::string key =
      report.allocation.claim.uid + (report.is_only_event ? "/event" : "");
  waiting_.insert_or_assign(key, std::move(report));
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  changes_.Notify();
}

void ClaimReporter::OnGrants(const v1::GrantList& list) {
  absl::MutexLock lock(&mutex_);
  std::map<std::string, v1::GrantStatus> before = std::exchange(reported_, {});
  for (v1::GrantStatus grant : list.grants()) {
    // Until a sandbox has come, there is nothing to tell.
    if (grant.key().family() != family_->id() ||
        (grant.state() == v1::GrantStatus::WAITING && grant.pod_uid().empty()))
      continue;
    auto old = before.extract(grant.key().claim_uid());
    // A link is not called attached a moment before its address is found in
    // use. And a device stays unavailable while its pods end, so that their
    // successors do not join the claim.
    if (HasLinkBeingProbed(grant) ||
        (old && grant.state() == v1::GrantStatus::WAITING &&
         IsUnavailable(old.mapped()))) {
      if (old) reported_.insert(std::move(old));
      continue;
    }
    grant.clear_in_use();
    reported_[grant.key().claim_uid()] = grant;
    if (old &&
        google::protobuf::util::MessageDifferencer::Equals(old.mapped(), grant))
      continue;
    absl::StatusOr<Allocation> allocation = FromGrantNote(grant.note());
    LogIfError(allocation.status(),
               "report on the claim with uid " + grant.key().claim_uid());
    if (!allocation.ok()) continue;

    Report report{.allocation = *std::move(allocation),
                  .reason = "Detached",
                  .message = "the pod's sandbox has stopped",
                  .time = absl::FromUnixSeconds(grant.since()),
                  .grant = grant};
    if (grant.state() == v1::GrantStatus::ATTACHED) {
      report.is_failure = !grant.error().empty();
      report.reason = report.is_failure ? "DeviceLost" : kAttached;
      report.message =
          report.is_failure ? grant.error() : "the device is in the pod";
      report.is_first = !old ||
                        old.mapped().state() != v1::GrantStatus::ATTACHED ||
                        old.mapped().note() != grant.note();
    } else if (grant.state() == v1::GrantStatus::FAILED) {
      report.reason = "AttachFailed";
      report.message = grant.error();
      report.is_failure = true;
      std::erase_if(report.allocation.pods, [&](const ObjectRef& pod) {
        return pod.uid != grant.pod_uid();
      });
    }
    report.is_unavailable = IsUnavailable(grant);
    if (report.is_unavailable) report.message += kUnavailableAdvice;
    Enqueue(std::move(report));
  }
  for (const auto& [uid, ended] : before) {
    if (absl::StatusOr<Allocation> allocation = FromGrantNote(ended.note());
        allocation.ok() && !IsUnavailable(ended))
      Enqueue({.allocation = *std::move(allocation)});
  }
}

void ClaimReporter::OnPrepareFailed(const Allocation& allocation,
                                    const absl::Status& cause,
                                    bool is_unavailable) {
  absl::MutexLock lock(&mutex_);
  Enqueue({.allocation = allocation,
           .reason = "PrepareFailed",
           .message = std::string(cause.message()),
           .time = absl::Now(),
           .is_failure = true,
           .is_unavailable = is_unavailable});
}

void ClaimReporter::OnWarning(const Allocation& allocation,
                              const std::string& reason,
                              const std::string& message) {
  absl::MutexLock lock(&mutex_);
  Enqueue({.allocation = allocation,
           .reason = reason,
           .message = message,
           .time = absl::Now(),
           .is_failure = true,
           .is_only_event = true});
}

void ClaimReporter::Run(const std::stop_token& stop) {
  Backoff backoff(absl::Milliseconds(250), absl::Seconds(15));
  uint64_t seen = 0;
  while (changes_.Wait(&seen, absl::InfiniteDuration(), stop)) {
    std::map<std::string, Report> batch;
    {
      absl::MutexLock lock(&mutex_);
      batch.swap(waiting_);
    }
    // One namespace's trouble must not hold up the others' reports.
    std::erase_if(batch, [&](const auto& entry) {
      const absl::Status status = Send(entry.second);
      LogIfError(status,
                 "report on the claim " + entry.second.allocation.claim.name);
      return !absl::IsUnavailable(status) && !absl::IsUnauthenticated(status);
    });
    if (batch.empty()) {
      backoff.Reset();
      continue;
    }
    SleepUnlessStopped(backoff.Next(), stop);
    absl::MutexLock lock(&mutex_);
    waiting_.merge(batch);
    seen = 0;
  }
}

absl::Status ClaimReporter::Send(const Report& report) const {
  const ObjectRef& claim = report.allocation.claim;
  absl::Status result;
  auto warn = [&](const std::string& reason, const std::string& message) {
    // The same failure has the same key, so a restart does not tell it twice.
    WarningEvent event{
        .object = {{"apiVersion", "resource.k8s.io/v1"},
                   {"kind", "ResourceClaim"},
                   {"namespace", claim.name_space},
                   {"name", claim.name},
                   {"uid", claim.uid}},
        .reason = reason,
        .message = message,
        .component = family_->driver_name(),
        .host = node_name_,
        .time = report.time,
        .key = absl::StrCat(claim.uid, message, Timestamp(report.time))};
    result.Update(Tell(client_, event));
    for (const ObjectRef& pod : report.allocation.pods) {
      event.object = PodReference(pod.name_space, pod.name, pod.uid);
      result.Update(Tell(client_, event));
    }
  };
  if (report.is_failure) warn(report.reason, report.message);
  if (report.is_only_event) return result;
  if (report.is_first && report.grant.has_memlock_limit() &&
      report.grant.memlock_limit() < kEnoughMemlock)
    warn("MemlockLow", MemlockAdvice(report.grant.memlock_limit()));
  // The claim may have gone.
  if (const absl::Status status =
          client_
              ->Apply(ClaimPath(claim) + "/status", family_->driver_name(),
                      StatusOf(report))
              .status();
      !absl::IsNotFound(status) && !absl::IsAborted(status))
    result.Update(status);
  return result;
}

Json ClaimReporter::StatusOf(const Report& report) const {
  Json devices = Json::array();
  for (const AllocatedDevice& device : report.allocation.devices) {
    if (report.reason.empty() || device.admin_access) continue;
    Json entry = Json::object();
    Json ready = {{"type", "Ready"},
                  {"status", "False"},
                  {"reason", report.reason},
                  {"message", report.message},
                  {"lastTransitionTime", Timestamp(report.time)}};
    if (const int index = static_cast<int>(devices.size());
        report.reason == kAttached && index < report.grant.attachments_size()) {
      entry = family_->DeviceStatus(report.grant.attachments(index));
      const std::string trouble =
          family_->Trouble(report.grant.attachments(index));
      ready.update(trouble.empty()
                       ? Json{{"status", "True"}}
                       : Json{{"reason", "Unhealthy"}, {"message", trouble}});
    }
    entry.update(StatusKeyOf(device, family_->driver_name()));
    entry["conditions"].push_back(ready);
    if (report.is_unavailable) {
      ready.update({{"type", kUnavailableCondition}, {"status", "True"}});
      entry["conditions"].push_back(ready);
    }
    devices.push_back(std::move(entry));
  }
  return ClaimWithStatus(report.allocation.claim, devices);
}

}  // namespace drawbridge

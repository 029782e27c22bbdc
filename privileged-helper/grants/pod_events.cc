#include "privileged-helper/grants/pod_events.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "privileged-helper/grants/cdi_specs.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/nri.pb.h"

namespace drawbridge {
namespace {

bool IsFor(const v1::GrantRecord& record, const std::string& pod_uid) {
  return std::ranges::count(record.request().pod_uids(), pod_uid) > 0;
}

absl::Status CheckAttached(const v1::GrantRecord& record,
                           const v1::Sandbox& sandbox) {
  const v1::GrantStatus& status = record.status();
  if (status.state() == v1::GrantStatus::ATTACHED &&
      record.sandbox().id() == sandbox.id())
    return absl::OkStatus();
  std::string reason = "its links are not in the pod yet";
  if (status.state() == v1::GrantStatus::ATTACHED &&
      status.pod_uid() != sandbox.pod_uid()) {
    reason = "a link can be in only one pod, and the pod with uid " +
             status.pod_uid() + " has it";
  } else if (status.state() == v1::GrantStatus::FAILED) {
    reason = status.error();
  } else if (sandbox.namespace_path().empty()) {
    reason = "a hostNetwork pod cannot be given a link";
  }
  return absl::FailedPreconditionError(
      absl::StrCat("claim ", record.request().key().claim_uid(), ": ", reason));
}

}  // namespace

std::vector<std::string> PodEvents::GrantsOf(const std::string& pod_uid) const {
  std::vector<std::string> names;
  journal_->ForEach([&](const v1::GrantRecord& record) {
    if (IsFor(record, pod_uid))
      names.insert(record.status().state() == v1::GrantStatus::FAILED
                       ? names.begin()
                       : names.end(),
                   record.header().key());
  });
  return names;
}

absl::Status PodEvents::Converge(std::vector<std::string> grant_names,
                                 bool stop_at_failure, absl::Time deadline) {
  overdue_.remove_if([](const std::future<absl::Status>& work) {
    return work.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (grant_names.empty()) return absl::OkStatus();
  std::future<absl::Status> work =
      std::async(std::launch::async,
                 [this, names = std::move(grant_names), stop_at_failure] {
                   absl::Status status;
                   for (const std::string& name : names) {
                     auto lock = journal_->Lock(name);
                     status.Update(attachments_->Converge(name));
                     if (stop_at_failure && !status.ok()) break;
                   }
                   return status;
                 });
  if (work.wait_until(absl::ToChronoTime(deadline)) ==
      std::future_status::ready)
    return work.get();
  overdue_.push_back(std::move(work));
  return absl::DeadlineExceededError(
      "the links did not move within the runtime's time limit for NRI plugins");
}

void PodEvents::Synchronize(const std::vector<v1::Sandbox>& sandboxes,
                            absl::Time deadline) {
  sandboxes_->Replace(sandboxes);
  LogIfError(
      Converge(journal_->KeysWhere([](const v1::GrantRecord&) { return true; }),
               /*stop_at_failure=*/false, deadline),
      "catch up with the runtime");
}

absl::Status PodEvents::SandboxStarted(const v1::Sandbox& sandbox,
                                       absl::Time deadline) {
  sandboxes_->Add(sandbox);
  absl::Status status =
      Converge(GrantsOf(sandbox.pod_uid()), /*stop_at_failure=*/true, deadline);
  if (status.ok()) status = CreatingContainer(sandbox, {});
  // The runtime follows a refusal with a stop, which undoes the other grants.
  if (!status.ok()) sandboxes_->Remove(sandbox.id());
  return status;
}

void PodEvents::SandboxStopped(const v1::Sandbox& sandbox,
                               absl::Time deadline) {
  sandboxes_->Remove(sandbox.id());
  LogIfError(Converge(GrantsOf(sandbox.pod_uid()), /*stop_at_failure=*/false,
                      deadline),
             "detach from a stopped sandbox");
}

absl::Status PodEvents::CreatingContainer(const v1::Sandbox& sandbox,
                                          const nri::Container& container) {
  absl::Status status;
  journal_->ForEach([&](const v1::GrantRecord& record) {
    // A pod that joins a prepared claim is in no grant, but gets its variables.
    const std::string prefix = CdiVariablePrefix(record.request().key());
    if (IsFor(record, sandbox.pod_uid()) ||
        std::ranges::any_of(container.env(), [&](const std::string& variable) {
          return variable.starts_with(prefix);
        })) {
      status.Update(CheckAttached(record, sandbox));
    }
  });
  return status;
}

}  // namespace drawbridge

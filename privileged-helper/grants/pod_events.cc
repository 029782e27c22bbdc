#include "privileged-helper/grants/pod_events.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "privileged-helper/grants/cdi_specs.h"
#include "privileged-helper/grants/container_edits.h"
#include "privileged-helper/grants/device_use.h"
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
  const bool is_attached = status.state() == v1::GrantStatus::ATTACHED;
  std::string reason = status.error();
  if (is_attached && record.has_sandbox() &&
      status.pod_uid() != sandbox.pod_uid()) {
    reason = absl::StrCat(
        GivesLink(record) ? "a link" : "an RDMA device in exclusive mode",
        " can be in only one pod, and the pod with uid ", status.pod_uid(),
        " has it");
  } else if (!IsFor(record, sandbox.pod_uid())) {
    reason = "this pod is not yet among those that it is reserved for";
  } else if (reason.empty() &&
             (!is_attached || (record.has_sandbox() &&
                               record.sandbox().id() != sandbox.id()))) {
    reason = "its devices are not in the pod yet";
  }
  if (reason.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("claim ", record.request().key().claim_uid(), ": ", reason));
}

// The numbers of the grant's devices that the container has named. The runtime
// has applied CDI by now, but a pod can also set such a variable itself.
std::set<int> NamedDevices(const v1::GrantRecord& record,
                           const nri::Container& container) {
  const std::string prefix = CdiVariablePrefix(record.request().key());
  std::set<int> numbers;
  for (absl::string_view variable : container.env()) {
    if (int number = 0;
        absl::ConsumePrefix(&variable, prefix) &&
        absl::SimpleAtoi(variable.substr(0, variable.find('=')), &number))
      numbers.insert(number);
  }
  return numbers;
}

}  // namespace

void PodEvents::Converge(absl::FunctionRef<bool(const v1::GrantRecord&)> wanted,
                         absl::Time deadline) {
  overdue_.remove_if([](const std::future<void>& work) {
    return work.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  std::vector<std::string> names = journal_->KeysWhere(wanted);
  if (names.empty()) return;
  std::future<void> work =
      std::async(std::launch::async, [this, names = std::move(names)] {
        for (const std::string& name : names) {
          auto lock = journal_->Lock(name);
          LogIfError(attachments_->Converge(name), name);
        }
      });
  if (work.wait_until(absl::ToChronoTime(deadline)) !=
      std::future_status::ready)
    overdue_.push_back(std::move(work));
}

void PodEvents::Synchronize(const std::vector<v1::Sandbox>& sandboxes,
                            absl::Time deadline) {
  sandboxes_->Replace(sandboxes);
  Converge([](const v1::GrantRecord&) { return true; }, deadline);
}

void PodEvents::SandboxStarted(const v1::Sandbox& sandbox,
                               absl::Time deadline) {
  sandboxes_->Add(sandbox);
  Converge(
      [&](const v1::GrantRecord& record) {
        return IsFor(record, sandbox.pod_uid());
      },
      deadline);
}

void PodEvents::SandboxStopped(const v1::Sandbox& sandbox,
                               absl::Time deadline) {
  sandboxes_->Remove(sandbox.id());
  Converge(
      [&](const v1::GrantRecord& record) {
        return IsFor(record, sandbox.pod_uid());
      },
      deadline);
}

absl::StatusOr<nri::Adjustment> PodEvents::CreatingContainer(
    const v1::Sandbox& sandbox, const nri::Container& container) {
  absl::Status status;
  ContainerEdits edits;
  journal_->ForEach([&](const v1::GrantRecord& record) {
    const std::set<int> named = NamedDevices(record, container);
    if (named.empty() && !IsFor(record, sandbox.pod_uid())) return;
    status.Update(CheckAttached(record, sandbox));
    const bool gets_all = std::ranges::count(record.request().whole_pod_uids(),
                                             sandbox.pod_uid()) > 0;
    for (int i = 0; i < record.status().attachments_size(); ++i) {
      if (gets_all || named.contains(i))
        edits.Add(record.status().attachments(i),
                  record.request().devices(i).net(), /*with_nodes=*/gets_all);
    }
  });
  RETURN_IF_ERROR(status);
  return edits.ToAdjustment(container);
}

}  // namespace drawbridge

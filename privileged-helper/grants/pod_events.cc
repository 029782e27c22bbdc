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
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "privileged-helper/grants/cdi_specs.h"
#include "privileged-helper/grants/container_edits.h"
#include "privileged-helper/grants/device_use.h"
#include "privileged-helper/grants/grant_journal.h"
#include "privileged-helper/nri/session.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/nri.pb.h"

namespace drawbridge {
namespace {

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
    reason = GivesCpus(record)
                 ? "CPUs serve one pod at a time, and this pod has not been "
                   "given them; see its events"
                 : "this pod is not yet among those that it is reserved for";
  } else if (reason.empty() &&
             (!is_attached || (record.has_sandbox() &&
                               record.sandbox().id() != sandbox.id()))) {
    reason = "its devices are not in the pod yet";
  }
  if (reason.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("claim ", record.request().key().claim_uid(), ": ", reason));
}

}  // namespace

void PodEvents::Converge(absl::FunctionRef<bool(const v1::GrantRecord&)> wanted,
                         absl::Time deadline) {
  overdue_.remove_if([](const std::future<void>& work) {
    return work.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  std::vector<std::string> names = journal_->KeysWhere(wanted);
  if (names.empty()) return;
  std::future<void> work = std::async(
      std::launch::async, [this, names = std::move(names)]() noexcept {
        for (const std::string& name : names) {
          auto lock = journal_->Lock(name);
          LogIfError(attachments_->Converge(name), name);
        }
      });
  if (work.wait_until(absl::ToChronoTime(deadline)) !=
      std::future_status::ready)
    overdue_.push_back(std::move(work));
}

ContainerUpdates PodEvents::Synchronize(
    const std::vector<v1::Sandbox>& sandboxes,
    const std::vector<nri::Container>& containers, absl::Time deadline) {
  sandboxes_->Replace(sandboxes);
  Converge([](const v1::GrantRecord&) { return true; }, deadline);
  return pinning_->Synchronize(sandboxes, containers);
}

void PodEvents::Disconnected() {
  if (!sandboxes_->known()) return;
  sandboxes_->Forget();
  Converge(GivesCpus, absl::Now() + absl::Seconds(1));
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

absl::StatusOr<nri::CreateContainerResponse> PodEvents::CreatingContainer(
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
  nri::CreateContainerResponse response;
  *response.mutable_adjust() = edits.ToAdjustment(container);
  RETURN_IF_ERROR(pinning_->Creating(sandbox, container, &response));
  return response;
}

}  // namespace drawbridge

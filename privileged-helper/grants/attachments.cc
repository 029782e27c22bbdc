#include "privileged-helper/grants/attachments.h"

#include <algorithm>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "privileged-helper/journal/record_files.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// The kubelet retries a refused sandbox at once. Without a pause, the link
// would leave the host and come back every second.
constexpr absl::Duration kPauseAfterRefusal = absl::Minutes(1);

void SetGrantState(v1::GrantRecord* record, v1::GrantStatus::State state) {
  record->mutable_status()->set_state(state);
  record->mutable_status()->set_since(absl::ToUnixSeconds(absl::Now()));
  record->mutable_status()->clear_error();
}

// The record's namespace, unless its path has gone or now means another.
std::optional<NetNamespace> Reopen(const v1::GrantRecord& record) {
  absl::StatusOr<NetNamespace> pod =
      NetNamespace::Open(record.sandbox().namespace_path());
  if (!pod.ok() || pod->inode() != record.namespace_inode())
    return std::nullopt;
  return *std::move(pod);
}

}  // namespace

Attachments::Live& Attachments::LiveState(const std::string& grant_name) {
  absl::MutexLock lock(&mutex_);
  return live_[grant_name];
}

absl::Status Attachments::Recover() {
  std::set<std::string> attached;
  for (const std::string& name :
       journal_->KeysWhere([](const v1::GrantRecord& record) {
         return record.has_sandbox();
       })) {
    v1::GrantRecord record = journal_->Find(name).value();
    Live& live = LiveState(name);
    if (record.header().boot_id() == CurrentBootId()) live.pod = Reopen(record);
    if (live.pod && record.status().state() == v1::GrantStatus::ATTACHED) {
      attached.insert(name);
    } else {
      LogIfError(Detach(&record), name);
    }
  }
  for (const std::string& name : specs_->List()) {
    if (!attached.contains(name)) RETURN_IF_ERROR(specs_->Remove(name));
  }
  return absl::OkStatus();
}

absl::Status Attachments::Converge(const std::string& grant_name) {
  std::optional<v1::GrantRecord> record = journal_->Find(grant_name);
  if (!record || !sandboxes_->known()) return absl::OkStatus();
  absl::Status status = ConvergeOnce(*std::move(record));
  absl::MutexLock lock(&mutex_);
  if (!status.ok()) to_retry_.insert(grant_name);
  return status;
}

absl::Status Attachments::ConvergeOnce(v1::GrantRecord record) {
  const std::vector<v1::Sandbox> running = sandboxes_->Of(record.request());
  if (record.status().state() == v1::GrantStatus::ATTACHED &&
      std::ranges::count(running, record.sandbox().id(), &v1::Sandbox::id) >
          0 &&
      Reopen(record)) {
    return specs_->Write(record);
  }
  RETURN_IF_ERROR(Detach(&record));

  Live& live = LiveState(record.header().key());
  for (const v1::Sandbox& sandbox : running) {
    absl::StatusOr<NetNamespace> pod =
        NetNamespace::Open(sandbox.namespace_path());
    if (!pod.ok() || pod->IsOurs())
      continue;  // Stopped, or on the node's network.
    if (absl::Now() < live.refused_until &&
        sandbox.pod_uid() == record.status().pod_uid())
      return absl::InvalidArgumentError(record.status().error());

    const absl::Status status = Attach(&record, sandbox, *std::move(pod));
    if (status.ok()) return status;
    if (absl::IsInvalidArgument(status))
      live.refused_until = absl::Now() + kPauseAfterRefusal;
    LogIfError(Detach(&record), "undo a failed attach");
    Fail(&record, sandbox.pod_uid(), status);
    return status;
  }
  return absl::OkStatus();
}

absl::Status Attachments::Attach(v1::GrantRecord* record,
                                 const v1::Sandbox& sandbox, NetNamespace pod) {
  std::set<std::string> promised_names;
  journal_->ForEach([&](const v1::GrantRecord& other) {
    if (std::ranges::count(other.request().pod_uids(), sandbox.pod_uid()) == 0)
      return;
    for (const v1::DeviceGrant& device : other.request().devices())
      promised_names.insert(device.link().interface().name());
  });

  v1::GrantRecord intent = *record;
  *intent.mutable_sandbox() = sandbox;
  intent.set_namespace_inode(pod.inode());
  RETURN_IF_ERROR(journal_->Save(&intent));
  *record = std::move(intent);
  const NetNamespace& held =
      LiveState(record->header().key()).pod.emplace(std::move(pod));

  ASSIGN_OR_RETURN(std::vector<v1::Link> links,
                   links_->Attach(*record, held, std::move(promised_names)));
  SetGrantState(record, v1::GrantStatus::ATTACHED);
  record->mutable_status()->set_pod_uid(sandbox.pod_uid());
  record->mutable_status()->mutable_links()->Assign(links.begin(), links.end());
  // A restart takes out whatever is not on disk as attached.
  RETURN_IF_ERROR(journal_->Save(record));
  LOG(INFO) << "attached " << record->header().key() << " to pod "
            << sandbox.pod_uid();
  return specs_->Write(*record);
}

absl::Status Attachments::Detach(v1::GrantRecord* record) {
  if (!record->has_sandbox()) return absl::OkStatus();
  const std::string& name = record->header().key();
  RETURN_IF_ERROR(specs_->Remove(name));
  if (record->status().state() == v1::GrantStatus::ATTACHED) {
    SetGrantState(record, v1::GrantStatus::WAITING);
    journal_->Note(record);
  }
  std::optional<NetNamespace>& pod = LiveState(name).pod;
  RETURN_IF_ERROR(links_->Detach(*record, pod ? &*pod : nullptr));
  pod.reset();
  LOG(INFO) << "detached " << name << " from pod "
            << record->sandbox().pod_uid();
  record->clear_sandbox();
  record->mutable_status()->clear_links();
  journal_->Note(record);
  return absl::OkStatus();
}

void Attachments::Fail(v1::GrantRecord* record, const std::string& pod_uid,
                       const absl::Status& cause) {
  const std::string error = Printable(cause.message());
  if (record->status().error() == error &&
      record->status().pod_uid() == pod_uid)
    return;
  LOG(WARNING) << "cannot attach " << record->header().key() << ": " << error;
  SetGrantState(record, v1::GrantStatus::FAILED);
  record->mutable_status()->set_pod_uid(pod_uid);
  record->mutable_status()->set_error(error);
  journal_->Note(record);
}

absl::Status Attachments::Withdraw(v1::GrantRecord* record) {
  RETURN_IF_ERROR(Detach(record));
  absl::MutexLock lock(&mutex_);
  live_.erase(record->header().key());
  return absl::OkStatus();
}

void Attachments::RetryFailures(const std::stop_token& stop) {
  while (SleepUnlessStopped(absl::Seconds(1), stop)) {
    std::set<std::string> names;
    {
      absl::MutexLock lock(&mutex_);
      names.swap(to_retry_);
    }
    for (const std::string& name : names) {
      auto lock = journal_->Lock(name);
      Converge(name).IgnoreError();
    }
  }
}

}  // namespace drawbridge

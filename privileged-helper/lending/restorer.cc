#include "privileged-helper/lending/restorer.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "glog/logging.h"
#include "inventory/device_facts.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/device_moves.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/link_identity.h"
#include "privileged-helper/lending/safeguards.h"
#include "privileged-helper/lending/transitions.h"
#include "privileged-helper/restore/ebpf_programs.h"
#include "privileged-helper/restore/failures.h"
#include "privileged-helper/restore/link_remake.h"
#include "privileged-helper/restore/link_snapshot.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// How often to poll udev, which sends us no event when it finishes.
constexpr absl::Duration kUdevPoll = absl::Milliseconds(50);
// How long routes are retried: long enough for a card to find its carrier.
constexpr absl::Duration kRoutesTime = absl::Seconds(30);

SearchObservation::Kind KindOf(const v1::NetDevice& device) {
  using Kind = SearchObservation::Kind;
  if (!device.hardware_path().empty()) return Kind::kHardware;
  if (device.link().kind() == "ipoib") return Kind::kIpoibChild;
  return device.link().kind() == "veth" ? Kind::kVeth : Kind::kOtherVirtual;
}

}  // namespace

Restorer::Progress& Restorer::ProgressOf(const v1::LeaseRecord& record) {
  absl::MutexLock lock(&mutex_);
  return progress_[record.header().key()];
}

void Restorer::HoldProgramsOf(const v1::LeaseRecord& record) {
  ProgressOf(record) = {.programs = HoldPrograms(record.snapshot())};
}

void Restorer::Forget(const v1::LeaseRecord& record) {
  absl::MutexLock lock(&mutex_);
  progress_.erase(record.header().key());
}

std::optional<v1::Link> Restorer::FindAtHome(
    const v1::LeaseRecord& record) const {
  const v1::Lease& lease = record.lease();
  // In the other states, a kill or a failure can have left a virtual link under
  // its own name. The index tells it from a new link that has taken that name.
  const bool is_settled =
      lease.state() == v1::Lease::LENT || lease.state() == v1::Lease::LOST;
  std::optional<v1::Link> same_name;
  for (const v1::NetDevice& device : parts_.inventory->devices()) {
    if (IsReturnedDevice(lease, device)) return device.link();
    if (!is_settled && device.hardware_path().empty() &&
        device.id() == lease.device().id() &&
        device.link().index() == lease.device().link().index() &&
        device.link().kind() == lease.device().link().kind())
      same_name = device.link();
  }
  return same_name;
}

bool Restorer::IsDue(const v1::LeaseRecord& record) {
  const Progress& progress = ProgressOf(record);
  const std::string& name = record.lease().device().link().name();
  if (absl::Now() >= progress.retry_at ||
      (progress.lacks_its_name &&
       std::ranges::none_of(parts_.inventory->devices(),
                            [&](const v1::NetDevice& here) {
                              return here.link().name() == name;
                            })))
    return true;
  parts_.timer->ScheduleAt(progress.retry_at);
  return false;
}

// udev names a card's link that has arrived and sets its sysctls, and would
// undo our work.
bool Restorer::IsUdevBusy(const v1::LeaseRecord& record, int index) {
  Progress& progress = ProgressOf(record);
  progress.arrived = std::min(progress.arrived, absl::Now());
  // Where udev runs, each link has an entry, which can be empty. 1 is loopback.
  auto entry_of = [](int link) {
    return ReadFile(absl::StrCat("/run/udev/data/n", link));
  };
  if (record.lease().device().hardware_path().empty() ||
      absl::Now() > progress.arrived + kArrivalTime || !entry_of(1).ok())
    return false;
  const absl::StatusOr<std::string> entry = entry_of(index);
  return !entry.ok() || absl::StrContains(*entry, "ID_RENAMING") ||
         absl::StrContains(*entry, "ID_PROCESSING");
}

absl::Status Restorer::Advance(v1::LeaseRecord record, bool namespace_lives) {
  parts_.safeguards->ReleaseNamespace(record.lease());
  const absl::StatusOr<Safeguards::ResetProgress> reset =
      parts_.safeguards->FollowReset(&record);
  if (!reset.ok())
    RetryLater(&record, v1::Lease::RESETTING, reset.status().message());
  if (!reset.ok() || *reset == Safeguards::ResetProgress::kRunning)
    return absl::OkStatus();
  if (*reset == Safeguards::ResetProgress::kJustEnded)
    ProgressOf(record).since = absl::Now();
  if (!IsDue(record)) return absl::OkStatus();
  if (!record.has_snapshot()) return Restore(std::move(record), 0);
  // A lost link is looked for at each sweep, too often for a rescan.
  if (record.lease().state() != v1::Lease::LOST)
    RETURN_IF_ERROR(parts_.inventory->Refresh());
  const std::optional<v1::Link> home = FindAtHome(record);
  // Unless reset, what a borrower stacked on the link would outlive the lease.
  if (record.reset_on_return()) {
    const absl::StatusOr<bool> started =
        parts_.safeguards->StartOwedReset(&record, home.has_value());
    if (!started.ok())
      RetryLater(&record, v1::Lease::RESTORING, started.status().message());
    if (started.value_or(true)) return absl::OkStatus();
  }
  if (!home) return LookFor(std::move(record), namespace_lives);
  if (!IsUdevBusy(record, home->index()))
    return Restore(std::move(record), home->index());
  parts_.timer->ScheduleAt(absl::Now() + kUdevPoll);
  return absl::OkStatus();
}

absl::Status Restorer::Restore(v1::LeaseRecord record, int index) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  const absl::Status function =
      record.has_vf() ? parts_.safeguards->SetFunction(&socket, record.vf())
                      : absl::OkStatus();
  RestoreFailures failures;
  if (record.has_snapshot()) {
    // From here on, a restart finds the link under either of its names.
    v1::Link* link = record.mutable_lease()->mutable_device()->mutable_link();
    const bool is_renumbered = link->index() != index;
    link->set_index(index);
    if (record.lease().state() != v1::Lease::RESTORING &&
        record.lease().state() != v1::Lease::RETURNING) {
      SetState(journal_, &record, v1::Lease::RETURNING);
    } else if (is_renumbered) {
      journal_->SaveBestEffort(&record);
    }
    const std::string transit_name = TransitName(record.lease());
    // The link had no children when lent; a borrower's arrive by themselves.
    if (record.lease().device().link().kind() == "ipoib")
      RETURN_IF_ERROR(DeleteLinksOn(&socket, index));
    LogIfError(RestoreFarEnd(&socket, index, record.snapshot(), transit_name),
               DescribeLease(record.lease()));
    failures = RestoreSnapshot(
        &socket, index, record.snapshot(), RoutesOfOthers(*journal_, record),
        transit_name, parts_.sysctls,
        [&](const std::vector<std::string>& routes) {
          v1::LeaseRecord with_routes = record;
          with_routes.mutable_snapshot()->mutable_shared_routes()->Add(
              routes.begin(), routes.end());
          return journal_->Save(&with_routes);
        });
  }
  // NotFound: the function's parent was made anew, and lost the policy's
  // settings too.
  (absl::IsNotFound(function) ? failures.others : failures.link).Add(function);

  Progress& progress = ProgressOf(record);
  const std::string& name = record.lease().device().link().name();
  const v1::Link named = GetLinkByName(&socket, name).value_or(v1::Link());
  progress.lacks_its_name = named.name() == name && named.index() != index;
  if (record.has_snapshot() && failures.link.empty() && named.name() != name)
    failures.link.Add(absl::AbortedError("another program has renamed it"));
  if (!failures.link.empty() ||
      (!failures.routes.empty() &&
       absl::Now() - progress.first_failure < kRoutesTime)) {
    RetryLater(
        &record, v1::Lease::RESTORING,
        (failures.link.empty() ? failures.routes : failures.link).ToString());
    return parts_.inventory->Refresh();
  }
  for (const Failures& lost : {failures.routes, failures.others}) {
    LOG_IF(WARNING, !lost.empty())
        << "not all of " << DescribeLease(record.lease())
        << " could be restored: " << Printable(lost.ToString());
  }
  return Finish(std::move(record));
}

void Restorer::RetryLater(v1::LeaseRecord* record, v1::Lease::State state,
                          absl::string_view problem) {
  Progress& progress = ProgressOf(*record);
  progress.first_failure = std::min(progress.first_failure, absl::Now());
  progress.retry_at = absl::Now() + progress.backoff.Next();
  parts_.timer->ScheduleAt(progress.retry_at);
  LOG_IF(WARNING, record->lease().problem() != Printable(problem))
      << DescribeLease(record->lease())
      << " is not restored yet, and will be tried again: "
      << Printable(problem);
  record->mutable_lease()->set_problem(Printable(problem));
  SetState(journal_, record, state);
}

absl::Status Restorer::LookFor(v1::LeaseRecord record, bool namespace_lives) {
  const v1::NetDevice& device = record.lease().device();
  const bool is_virtual = device.hardware_path().empty();
  const v1::Lease::State state = record.lease().state();
  Progress& progress = ProgressOf(record);
  if (!namespace_lives && progress.since == absl::InfinitePast())
    progress.since = absl::Now();
  const SearchObservation seen{
      .kind = KindOf(device),
      .namespace_lives = namespace_lives,
      .is_superseded = is_virtual
                           ? parts_.inventory->Find(device.id()).has_value()
                           : Sysfs().Resolve(HardwareFolder(device)).empty(),
      .is_expected = absl::Now() < progress.since + kArrivalTime};

  switch (NextSearchStep(state, seen)) {
    case SearchStep::kEndAsSuperseded:
      return End(record, is_virtual ? "a new link has its name"
                                    : "it has been removed");
    case SearchStep::kEndAsDeleted:
      return End(record, "it was deleted or moved on");
    case SearchStep::kEndAsOverdue:
      return End(record, "it has not come back");
    case SearchStep::kRemake:
      return Remake(std::move(record));
    case SearchStep::kAwaitArrival:
      parts_.timer->ScheduleAt(progress.since + kArrivalTime);
      if (state == v1::Lease::LENT)
        SetState(journal_, &record, v1::Lease::RETURNING);
      break;
    case SearchStep::kMarkLost:
      if (state == v1::Lease::LOST) break;
      LOG(WARNING) << DescribeLease(record.lease())
                   << " is neither where it was lent nor back";
      record.mutable_lease()->clear_problem();
      SetState(journal_, &record, v1::Lease::LOST);
  }
  return absl::OkStatus();
}

absl::Status Restorer::Remake(v1::LeaseRecord record) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  const std::string name = TransitName(record.lease());
  const absl::StatusOr<std::optional<std::string>> why_never =
      RemakeLink(&socket, record.snapshot(), name);
  if (why_never.ok() && why_never->has_value())
    return End(record, "it died with its namespace, and " + why_never->value());
  if (!why_never.ok()) {
    RetryLater(&record, v1::Lease::RESTORING,
               absl::StrCat("make it again: ", why_never.status().message()));
    return absl::OkStatus();
  }
  LOG(INFO) << DescribeLease(record.lease())
            << " died with its namespace, and is made again";
  ASSIGN_OR_RETURN(const v1::Link link, GetLinkByName(&socket, name));
  return Restore(std::move(record), link.index());
}

absl::Status Restorer::Finish(v1::LeaseRecord record) {
  RETURN_IF_ERROR(parts_.inventory->Refresh());
  EndLoan("returned", record.lease(), parts_.safeguards);
  Forget(record);
  if (!record.stays_reserved()) return journal_->Erase(record.header().key());
  record.clear_snapshot();
  record.clear_stays_reserved();
  record.mutable_lease()->clear_problem();
  record.mutable_lease()->clear_loan();
  SetState(journal_, &record, v1::Lease::RESERVED);
  // The next sweep sets the timer for the reservation's end.
  parts_.timer->Schedule();
  return absl::OkStatus();
}

absl::Status Restorer::End(const v1::LeaseRecord& record,
                           const std::string& why) {
  LOG(WARNING) << DescribeLease(record.lease())
               << " no longer exists, and its lease has ended: " << why;
  return Drop(record);
}

absl::Status Restorer::Drop(const v1::LeaseRecord& record) {
  EndLoan("dropped", record.lease(), parts_.safeguards);
  Forget(record);
  return journal_->Erase(record.header().key());
}

}  // namespace drawbridge

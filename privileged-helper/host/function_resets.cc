#include "privileged-helper/host/function_resets.h"

#include <linux/close_range.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/threads.h"
#include "glog/logging.h"
#include "inventory/device_facts.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/safeguards.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// How often to poll a reset, whose end sends us no event.
constexpr absl::Duration kResetPoll = absl::Milliseconds(50);
// A reset counts as stuck after this: longer than any healthy driver takes.
constexpr absl::Duration kResetTime = absl::Seconds(10);

// A link comes home with no address, so any address is the host's doing.
bool IsPutToUse(const v1::NetDevice& here, const v1::NetDevice& lent) {
  return here.uplink() || !here.link().addresses().empty() ||
         (!here.rdma().kernel_user().empty() &&
          lent.rdma().kernel_user().empty());
}

absl::Status Rebind(const std::string& address, const std::string& driver) {
  const Sysfs sysfs;
  // Close this thread's descriptors: a blocked thread outlives a kill, and
  // would keep the journal locked against the next helper. Needs Linux 5.9.
  syscall(SYS_close_range, 3, ~0U, CLOSE_RANGE_UNSHARE);
  if (!sysfs.LinkTargetName(PciPath(address, "driver")).empty())
    RETURN_IF_ERROR(
        WriteValue(sysfs.Path(PciPath(address, "driver/unbind")), address));
  return WriteValue(
      sysfs.Path(absl::StrCat("bus/pci/drivers/", driver, "/bind")), address);
}

}  // namespace

bool FunctionResets::WasCutShort(const v1::LeaseRecord& record) {
  const Sysfs sysfs;
  const std::string& address = record.lease().device().pci_address();
  return !sysfs.Resolve(PciPath(address)).empty() &&
         (record.lease().state() == v1::Lease::RESETTING ||
          sysfs.LinkTargetName(PciPath(address, "driver")).empty());
}

absl::Status FunctionResets::Start(v1::LeaseRecord* record) {
  const v1::NetDevice& lent = record->lease().device();
  if (record->pci_driver().empty() || record->lent_name().empty())
    return absl::FailedPreconditionError("the device cannot be reset");
  // The host may have put the function to use since it was lent.
  if (HasActiveFunctions(Sysfs(), lent) ||
      std::ranges::any_of(parts_.inventory->devices(),
                          [&](const v1::NetDevice& here) {
                            return here.pci_address() == lent.pci_address() &&
                                   IsPutToUse(here, lent);
                          }))
    return absl::FailedPreconditionError(
        "it is not reset while it serves the host's uplink, virtual functions "
        "or kernel, or has an address");
  // Saved first, so that a restart binds a function that a kill has left
  // unbound.
  record->set_reset_on_return(true);
  record->clear_rdma_index();
  SetState(journal_, record, v1::Lease::RESETTING);
  parts_.safeguards->ReleaseNamespace(record->lease());
  parts_.timer->ScheduleAt(absl::Now() + kResetPoll);
  std::packaged_task<absl::Status()> task(
      std::bind_front(Rebind, lent.pci_address(), record->pci_driver()));
  Reset reset{task.get_future(), absl::Now()};
  ASSIGN_OR_RETURN(std::jthread thread,
                   StartThread([task = std::move(task)]() mutable { task(); }));
  thread.detach();
  absl::MutexLock lock(&mutex_);
  running_[record->header().key()] = std::move(reset);
  return absl::OkStatus();
}

bool FunctionResets::IsRunning(const v1::LeaseRecord& record) const {
  absl::MutexLock lock(&mutex_);
  return running_.contains(record.header().key());
}

absl::StatusOr<Safeguards::ResetProgress> FunctionResets::Follow(
    v1::LeaseRecord* record) {
  absl::MutexLock lock(&mutex_);
  auto reset = running_.find(record->header().key());
  if (reset == running_.end()) return Safeguards::ResetProgress::kNone;
  if (reset->second.result.wait_for(std::chrono::seconds(0)) !=
      std::future_status::ready) {
    const absl::Duration passed = absl::Now() - reset->second.since;
    parts_.timer->ScheduleAt(
        absl::Now() + std::clamp(passed / 4, kResetPoll, absl::Seconds(5)));
    if (passed > kResetTime && record->lease().problem().empty()) {
      record->mutable_lease()->set_problem(
          "its driver does not let go; something may have its RDMA device "
          "open");
      LOG(WARNING) << DescribeLease(record->lease()) << ": "
                   << record->lease().problem();
      journal_->SaveBestEffort(record);
    }
    return Safeguards::ResetProgress::kRunning;
  }
  RETURN_IF_ERROR(running_.extract(reset).mapped().result.get());
  record->set_reset_on_return(false);
  record->mutable_lease()->clear_problem();
  SetState(journal_, record, v1::Lease::RETURNING);
  return Safeguards::ResetProgress::kJustEnded;
}

}  // namespace drawbridge

#include "privileged-helper/lending/function_reset.h"

#include <linux/close_range.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/threads.h"

namespace drawbridge {
namespace {

absl::Status Rebind(const Sysfs& sysfs, const std::string& address,
                    const std::string& driver) {
  // A blocked thread outlives a kill, and would keep the journal locked against
  // the next helper. Linux before 5.9 cannot help that.
  syscall(SYS_close_range, 3, ~0U, CLOSE_RANGE_UNSHARE);
  if (!sysfs.LinkTargetName(PciPath(address, "driver")).empty())
    RETURN_IF_ERROR(
        WriteValue(sysfs.Path(PciPath(address, "driver/unbind")), address));
  return WriteValue(
      sysfs.Path(absl::StrCat("bus/pci/drivers/", driver, "/bind")), address);
}

}  // namespace

absl::StatusOr<FunctionReset> FunctionReset::Start(const Sysfs& sysfs,
                                                   const std::string& address,
                                                   const std::string& driver) {
  std::packaged_task<absl::Status()> task(
      [=] { return Rebind(sysfs, address, driver); });
  FunctionReset reset;
  reset.result_ = task.get_future();
  ASSIGN_OR_RETURN(std::jthread thread,
                   StartThread([task = std::move(task)]() mutable { task(); }));
  thread.detach();
  return reset;
}

std::optional<absl::Status> FunctionReset::result() const {
  if (result_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return std::nullopt;
  return result_.get();
}

}  // namespace drawbridge

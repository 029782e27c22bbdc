#include "privileged-helper/lending/device_monitor.h"

#include <linux/rtnetlink.h>

#include <stop_token>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/unix_socket.h"
#include "privileged-helper/discovery/survey.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

bool ChangesTheSurvey(int type, absl::string_view payload) {
  const bool is_route = type == RTM_NEWROUTE || type == RTM_DELROUTE;
  return !is_route || FromBytes<rtmsg>(payload).rtm_dst_len == 0;
}

}  // namespace

absl::Status DeviceMonitor::Open() {
  ASSIGN_OR_RETURN(events_, NetlinkSocket::Open());
  RETURN_IF_ERROR(events_->Subscribe({RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR,
                                      RTNLGRP_IPV6_IFADDR, RTNLGRP_IPV4_ROUTE,
                                      RTNLGRP_IPV6_ROUTE}));
  return Refresh();
}

void DeviceMonitor::Run(const std::stop_token& stop,
                        absl::FunctionRef<void()> on_pass) {
  const StopEvent stopped(stop);
  bool stale = false;
  while (!stop.stop_requested()) {
    if (stopped.WaitForInput(events_->fd(), absl::Seconds(1)))
      stale |= events_->DrainEvents(ChangesTheSurvey);
    if (stale) {
      absl::Status status = Refresh();
      LogIfError(status, "list the links");
      stale = !status.ok();
    }
    on_pass();
  }
}

absl::Status DeviceMonitor::Refresh() {
  absl::MutexLock one_at_a_time(&refresh_mutex_);
  ASSIGN_OR_RETURN(std::vector<v1::Device> devices, SurveyDevices(options_));
  absl::MutexLock lock(&mutex_);
  devices_ = std::move(devices);
  changes_->Notify();
  return absl::OkStatus();
}

std::vector<v1::Device> DeviceMonitor::devices() const {
  absl::MutexLock lock(&mutex_);
  return devices_;
}

}  // namespace drawbridge

#include "privileged-helper/lending/device_monitor.h"

#include <linux/rtnetlink.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "privileged-helper/discovery/device_nodes.h"
#include "privileged-helper/discovery/survey.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// Only an open device reports its ports' changes.
constexpr absl::Duration kUnwatchedPortInterval = absl::Seconds(5);
// About as long as a link's move. A survey during one would contend with it for
// the kernel's lock, and be out of date at once.
constexpr absl::Duration kSettling = absl::Milliseconds(25);

bool ChangesTheSurvey(int type, absl::string_view payload) {
  const bool is_route = type == RTM_NEWROUTE || type == RTM_DELROUTE;
  return !is_route || AffectsRoutedLinks(payload);
}

}  // namespace

absl::Status DeviceMonitor::Open() {
  ASSIGN_OR_RETURN(link_events_, NetlinkSocket::Open());
  RETURN_IF_ERROR(link_events_->Subscribe(
      {RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR,
       RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE, RTNLGRP_IPV4_RULE,
       RTNLGRP_IPV6_RULE, RTNLGRP_TC}));
  node_events_.Add("/dev");
  any_events_ = UniqueFd(epoll_create1(EPOLL_CLOEXEC));
  for (int fd : {link_events_->fd(), node_events_.fd(),
                 addition_ == nullptr ? -1 : addition_->fd()}) {
    epoll_event interest{.events = EPOLLIN};
    if (fd >= 0 &&
        epoll_ctl(any_events_.get(), EPOLL_CTL_ADD, fd, &interest) != 0)
      return ErrnoStatus("wait for events");
  }
  return Refresh();
}

bool DeviceMonitor::DrainEvents() {
  bool is_stale = link_events_->DrainEvents(ChangesTheSurvey);
  is_stale |= node_events_.Drain();
  pollfd addition{.fd = addition_ == nullptr ? -1 : addition_->fd(),
                  .events = POLLIN};
  return is_stale || poll(&addition, 1, 0) > 0;
}

bool DeviceMonitor::HasUnwatchedPort() const {
  absl::MutexLock lock(&mutex_);
  return std::ranges::any_of(devices_, [](const v1::Device& device) {
    return device.has_rdma() && !device.rdma().has_atomics();
  });
}

void DeviceMonitor::Run(const std::stop_token& stop,
                        absl::FunctionRef<void()> on_pass) {
  const StopEvent stopped(stop);
  bool stale = false;
  absl::Time surveyed = absl::Now();
  while (!stop.stop_requested()) {
    if (stopped.WaitForInput(any_events_.get(), absl::Seconds(1)))
      stale |= DrainEvents();
    if (stale && SleepUnlessStopped(kSettling, stop)) DrainEvents();
    if (stale || (absl::Now() - surveyed >= kUnwatchedPortInterval &&
                  HasUnwatchedPort())) {
      const absl::Status status = Refresh();
      LogIfError(status, "list the devices");
      surveyed = absl::Now();
      stale = !status.ok() && SleepUnlessStopped(absl::Milliseconds(100), stop);
    }
    on_pass();
  }
}

absl::Status DeviceMonitor::Refresh() {
  absl::MutexLock one_at_a_time(&refresh_mutex_);
  // The folder appears with the first RDMA device.
  node_events_.Add(kRdmaNodeFolder);
  ASSIGN_OR_RETURN(std::vector<v1::Device> devices, SurveyDevices(options_));
  if (addition_ != nullptr) addition_->AddFacts(&devices);
  absl::MutexLock lock(&mutex_);
  devices_ = std::move(devices);
  changes_->Notify();
  return absl::OkStatus();
}

std::vector<v1::Device> DeviceMonitor::devices() const {
  absl::MutexLock lock(&mutex_);
  return devices_;
}

std::optional<v1::Device> DeviceMonitor::Find(const std::string& id) const {
  absl::MutexLock lock(&mutex_);
  auto found = std::ranges::find(devices_, id, &v1::Device::id);
  return found == devices_.end() ? std::nullopt : std::optional(*found);
}

}  // namespace drawbridge

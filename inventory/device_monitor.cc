#include "inventory/device_monitor.h"

#include <linux/rtnetlink.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "inventory/rdma_devices.h"
#include "inventory/routed_links.h"
#include "inventory/scan.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// Only an open RDMA device reports its ports' changes, so the rest are polled.
constexpr absl::Duration kUnwatchedPortInterval = absl::Seconds(5);
// The pause before a scan: about as long as a link's move. A scan during a move
// would contend for the kernel's lock, and be out of date at once.
constexpr absl::Duration kSettling = absl::Milliseconds(25);
// After reading the routes, rest this many times as long. That bounds the cost
// of a table that is large and keeps changing.
constexpr int kRestAfterRoutes = 50;
// Reading the routes can also start a sweep and wake the watchers, a cost that
// kRestAfterRoutes leaves out.
constexpr absl::Duration kLeastRest = absl::Seconds(1);

}  // namespace

absl::Status DeviceMonitor::Open() {
  ASSIGN_OR_RETURN(link_events_, NetlinkSocket::Open());
  RETURN_IF_ERROR(IgnoreOtherRoutes(*link_events_));
  RETURN_IF_ERROR(link_events_->Subscribe(
      {RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR,
       RTNLGRP_IPV4_RULE, RTNLGRP_IPV6_RULE, RTNLGRP_TC, RTNLGRP_NSID}));
  node_events_.Add("/dev");
  any_events_ = UniqueFd(epoll_create1(EPOLL_CLOEXEC));
  for (int fd : {link_events_->fd(), node_events_.fd(),
                 extension_ == nullptr ? -1 : extension_->fd()}) {
    epoll_event interest{.events = EPOLLIN};
    if (fd >= 0 &&
        epoll_ctl(any_events_.get(), EPOLL_CTL_ADD, fd, &interest) != 0)
      return ErrnoStatus("wait for events");
  }
  scanned_ = absl::Now();
  return ReadRoutes();
}

void DeviceMonitor::DrainEvents() {
  const bool has_lost_some =
      link_events_->DrainEvents([this](int type, absl::string_view payload) {
        has_namespace_ended_ |= type == RTM_DELNSID;
        if (type == RTM_NEWROUTE || type == RTM_DELROUTE) {
          are_routes_stale_ = true;
        } else if (type != RTM_NEWNSID && type != RTM_DELNSID) {
          is_stale_ = true;
        }
        // An ifaddrmsg has the link's index at the same offset as an ifinfomsg.
        if (type == RTM_NEWLINK || type == RTM_DELLINK || type == RTM_DELADDR)
          are_routes_stale_ |= routed_.involved.contains(
              FromBytes<ifinfomsg>(payload).ifi_index);
      });
  has_namespace_ended_ |= has_lost_some;
  are_routes_stale_ |= has_lost_some;
  // Until ReadRoutes, further events of routes would tell nothing new.
  if (are_routes_stale_) {
    for (const int group : {RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE})
      setsockopt(link_events_->fd(), SOL_NETLINK, NETLINK_DROP_MEMBERSHIP,
                 &group, sizeof(group));
  }
  pollfd extension{.fd = extension_ == nullptr ? -1 : extension_->fd(),
                   .events = POLLIN};
  is_stale_ |= node_events_.Drain();
  is_stale_ |= has_lost_some || poll(&extension, 1, 0) > 0;
}

absl::Time DeviceMonitor::ScanTime() const {
  if (is_stale_) return absl::InfinitePast();
  const bool has_unwatched_port =
      extension_ != nullptr &&
      std::ranges::any_of(devices(), [](const v1::NetDevice& device) {
        return device.has_rdma() && !device.rdma().has_atomics();
      });
  return has_unwatched_port ? scanned_ + kUnwatchedPortInterval
                            : absl::InfiniteFuture();
}

absl::Time DeviceMonitor::RoutesTime() const {
  return are_routes_stale_ ? routes_rest_until_ : absl::InfiniteFuture();
}

void DeviceMonitor::Run(const std::stop_token& stop) {
  const StopEvent stopped(stop);
  while (!stop.stop_requested()) {
    const absl::Time due = std::min(ScanTime(), RoutesTime());
    stopped.WaitForInput(any_events_.get(), due - absl::Now());
    SleepUnlessStopped(kSettling, stop);
    DrainEvents();
    const absl::Time start = absl::Now();
    const bool with_routes = RoutesTime() <= start;
    if (with_routes || ScanTime() <= start) {
      const absl::Status status = with_routes ? ReadRoutes() : Refresh();
      LogIfError(status, "list the devices");
      scanned_ = absl::Now();
      is_stale_ =
          !status.ok() && SleepUnlessStopped(absl::Milliseconds(100), stop);
      if (with_routes) {
        are_routes_stale_ = !status.ok();
        routes_rest_until_ =
            scanned_ +
            std::max(kLeastRest, kRestAfterRoutes * (scanned_ - start));
      }
    }
    if (std::exchange(has_namespace_ended_, false)) listener().on_change();
  }
}

absl::Status DeviceMonitor::ReadRoutes() {
  RETURN_IF_ERROR(
      link_events_->Subscribe({RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE}));
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ASSIGN_OR_RETURN(RoutedLinks routed, ListRoutedLinks(&socket));
  {
    absl::MutexLock lock(&refresh_mutex_);
    routed_ = std::move(routed);
  }
  return Refresh();
}

absl::Status DeviceMonitor::Refresh() {
  absl::MutexLock one_at_a_time(&refresh_mutex_);
  // The folder appears with the first RDMA device.
  node_events_.Add(kRdmaNodeFolder);
  ASSIGN_OR_RETURN(std::vector<v1::NetDevice> devices,
                   ScanDevices(options_, routed_));
  if (extension_ != nullptr) extension_->AddFacts(&devices);
  Store(std::move(devices));
  return absl::OkStatus();
}

void DeviceMonitor::Recheck(const std::string& id) {
  if (const std::optional<v1::NetDevice> device = Find(id);
      device && HasChangedSilently(options_.sysfs, *device))
    LogIfError(Refresh(), "list the devices");
}

}  // namespace drawbridge

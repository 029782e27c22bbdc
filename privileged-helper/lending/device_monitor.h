#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MONITOR_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MONITOR_H_

#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/folder_watch.h"
#include "base/sysfs.h"
#include "base/unique_fd.h"
#include "inventory/netlink/socket.h"
#include "inventory/routed_links.h"
#include "inventory/scan_extension.h"
#include "inventory/scan_facts.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Keeps a scan of this namespace current, from events.
class DeviceMonitor {
 public:
  // `addition` may be null. It rings `alarm` when the devices have changed, or
  // a namespace that it has an id for has ended.
  DeviceMonitor(ScanOptions options, ScanExtension* addition,
                ChangeSignal* changes, SweepTimer* timer)
      : options_(std::move(options)),
        addition_(addition),
        changes_(changes),
        timer_(timer) {}

  // Subscribes, and takes the first scan.
  absl::Status Open();

  // Follows events until stopped, and calls `on_timer` whenever that has rung.
  void Run(const std::stop_token& stop, absl::FunctionRef<void()> on_timer);

  // Takes a scan now, but for the routes.
  absl::Status Refresh();

  // Takes one if the device has changed without an event.
  void Recheck(const std::string& id);

  std::vector<v1::NetDevice> devices() const;
  std::optional<v1::NetDevice> Find(const std::string& id) const;
  const Sysfs& sysfs() const { return options_.sysfs; }

 private:
  void DrainEvents();
  absl::Status ReadRoutes();
  // When the next scan is due, and the next reading of the routes.
  absl::Time ScanTime() const;
  absl::Time RoutesTime() const;

  const ScanOptions options_;
  ScanExtension* addition_;
  ChangeSignal* changes_;
  SweepTimer* timer_;
  std::optional<NetlinkSocket> link_events_;
  FolderWatch node_events_;
  // Readable when any source is.
  UniqueFd any_events_;
  // These four belong to the thread of Run.
  bool is_stale_ = false;
  bool are_routes_stale_ = false;
  absl::Time scanned_ = absl::InfinitePast();
  absl::Time routes_rest_until_ = absl::InfinitePast();
  // Keeps an older scan from replacing a newer one. Run changes `routed_`
  // under it.
  absl::Mutex refresh_mutex_;
  RoutedLinks routed_;
  mutable absl::Mutex mutex_;
  std::vector<v1::NetDevice> devices_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MONITOR_H_

#ifndef DRAWBRIDGE_INVENTORY_DEVICE_MONITOR_H_
#define DRAWBRIDGE_INVENTORY_DEVICE_MONITOR_H_

#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/folder_watch.h"
#include "base/unique_fd.h"
#include "inventory/device_inventory.h"
#include "inventory/netlink/socket.h"
#include "inventory/routed_links.h"
#include "inventory/scan_extension.h"
#include "inventory/scan_facts.h"

namespace drawbridge {

// Keeps the inventory of this namespace current, from the kernel's events.
class DeviceMonitor final : public DeviceInventory {
 public:
  // `extension` may be null.
  DeviceMonitor(ScanOptions options, ScanExtension* extension,
                Listener listener)
      : DeviceInventory(std::move(listener)),
        options_(std::move(options)),
        extension_(extension) {}

  // Subscribes to the events, and makes the first scan.
  absl::Status Open();

  // Follows the events until stopped.
  void Run(const std::stop_token& stop);

  absl::Status Refresh() override;
  void Recheck(const std::string& id) override;

 private:
  void DrainEvents();
  absl::Status ReadRoutes();
  // When the next scan is due, and when the routes are next to be read.
  absl::Time ScanTime() const;
  absl::Time RoutesTime() const;

  const ScanOptions options_;
  ScanExtension* extension_;
  std::optional<NetlinkSocket> link_events_;
  FolderWatch node_events_;
  // An epoll set, readable when any source of events is.
  UniqueFd any_events_;
  // Only the thread of Run uses the next five members.
  bool has_namespace_ended_ = false;
  bool is_stale_ = false;
  bool are_routes_stale_ = false;
  absl::Time scanned_ = absl::InfinitePast();
  absl::Time routes_rest_until_ = absl::InfinitePast();
  // Keeps an older scan from replacing a newer one, and guards Run's changes to
  // `routed_`.
  absl::Mutex refresh_mutex_;
  RoutedLinks routed_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_DEVICE_MONITOR_H_

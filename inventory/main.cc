// drawbridge-inventory: reports the host's devices to the root process, which
// takes no privilege. See child_calls.proto.

#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "base/frames.h"
#include "base/status.h"
#include "base/status_fields.h"
#include "confinement/allowed_paths.h"
#include "confinement/privileges.h"
#include "confinement/system_calls.h"
#include "inventory/device_inventory.h"
#include "inventory/device_monitor.h"
#include "inventory/scan_facts.h"
#include "proto/child_calls.pb.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

absl::Status Confine() {
  RETURN_IF_ERROR(LeaveRoot(kTrustedUid));
  // No file is writable. The log's time zone must be read before Landlock.
  tzset();
  RETURN_IF_ERROR(
      AllowOnlyPaths({.readable = {"/dev", "/proc", "/sys"}}).status());
  SystemCallFilter filter;
  filter.Allow(
      "access faccessat faccessat2 bind fcntl fstat getcwd getdents64 getegid "
      "geteuid getgid getuid "
      "inotify_add_watch inotify_init1 lseek _llseek lstat newfstatat openat "
      "prlimit64 "
      "readlink readlinkat setsockopt stat statx tgkill uname");
  filter.AllowWith("socket", 0, {AF_NETLINK});
  return filter.Load();
}

absl::Status Serve() {
  RETURN_IF_ERROR(Confine());
  absl::Mutex send_mutex;
  auto send = [&](const v1::InventoryMessage& message) {
    absl::MutexLock lock(&send_mutex);
    // If the root process has gone, the next read fails and ends the program.
    SendFrame(STDIN_FILENO, message).IgnoreError();
  };
  std::optional<DeviceMonitor> monitor;
  auto on_scan = [&] {
    v1::InventoryMessage message;
    v1::NetDeviceList* list = message.mutable_devices();
    for (v1::NetDevice& device : monitor->devices())
      *list->add_devices() = std::move(device);
    send(message);
  };
  auto on_change = [&] {
    v1::InventoryMessage message;
    message.set_has_changed(true);
    send(message);
  };
  monitor.emplace(ScanOptions{.origin = v1::NetDevice::HOST}, nullptr,
                  DeviceInventory::Listener{on_scan, on_change});
  std::jthread watcher;
  for (v1::InventoryRequest request;
       ReceiveFrame(STDIN_FILENO, &request).ok();) {
    absl::Status status;
    if (!watcher.joinable()) {
      status = monitor->Open();
      if (status.ok())
        watcher = std::jthread(
            [&](const std::stop_token& stop) { monitor->Run(stop); });
    } else if (request.has_recheck_device()) {
      monitor->Recheck(request.recheck_device());
    } else {
      status = monitor->Refresh();
    }
    v1::InventoryMessage message;
    message.mutable_answer()->set_id(request.id());
    SetStatus(status, message.mutable_answer());
    send(message);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace drawbridge

int main(int argc, char** argv) {
  const drawbridge::CommandLine command{
      .program = "drawbridge-inventory",
      .usage = "",
      .summary =
          "Finds the host's devices for drawbridge-host-helper, which starts "
          "it."};
  drawbridge::ParseOrExit(command, argc, argv);
  drawbridge::InitDaemon(command.program);
  return drawbridge::ExitStatus(command, drawbridge::Serve());
}

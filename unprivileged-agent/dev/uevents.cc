#include "unprivileged-agent/dev/uevents.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <functional>
#include <stop_token>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"

namespace drawbridge {

void FollowUevents(const std::function<void()>& on_event,
                   const std::stop_token& stop) {
  const UniqueFd events(socket(AF_NETLINK,
                               SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
                               NETLINK_KOBJECT_UEVENT));
  // The kernel's own, and udev's once it has filled in its database.
  const sockaddr_nl groups{.nl_family = AF_NETLINK, .nl_groups = 3};
  if (bind(events.get(), reinterpret_cast<const sockaddr*>(&groups),
           sizeof(groups)) != 0) {
    LogIfError(ErrnoStatus("listen for uevents"),
               "a device without a node will be noticed late");
    return;
  }
  const StopEvent stopped(stop);
  std::array<char, 8192> buffer;
  while (stopped.WaitForInput(events.get())) {
    const absl::string_view event(
        buffer.data(), std::max<ssize_t>(0, recv(events.get(), buffer.data(),
                                                 buffer.size(), 0)));
    // Every pod's start makes these.
    if (!absl::StrContains(event, "/devices/virtual/net/")) on_event();
  }
}

}  // namespace drawbridge

#ifndef DRAWBRIDGE_TESTS_KERNEL_LINGERING_H_
#define DRAWBRIDGE_TESTS_KERNEL_LINGERING_H_

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "base/unique_fd.h"
#include "glog/logging.h"
#include "privileged-helper/host/descriptor_passing.h"
#include "tests/kernel/process.h"

namespace drawbridge {

// Makes TCP sockets whose last close waits an hour, or until this object ends.
class Lingering {
 public:
  Lingering() {
    Shell("ip link set lo up");
    socklen_t size = sizeof(address_);
    PCHECK(bind(listener_.get(), address(), size) == 0 &&
           listen(listener_.get(), 256) == 0 &&
           getsockname(listener_.get(), address(), &size) == 0);
  }

  // Keeps no copy, so the receiver must not be reading. False if the kernel
  // refuses the descriptor.
  bool SendOne(const UniqueFd& to) {
    const UniqueFd tcp(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    PCHECK(connect(tcp.get(), address(), sizeof(address_)) == 0);
    const std::array<char, 65536> bytes = {};
    while (send(tcp.get(), bytes.data(), bytes.size(), MSG_DONTWAIT) > 0)
      continue;
    if (!SendWithDescriptors(to, "x", {tcp.get()})) return false;
    const linger hour{.l_onoff = 1, .l_linger = 3600};
    PCHECK(setsockopt(tcp.get(), SOL_SOCKET, SO_LINGER, &hour, sizeof(hour)) ==
           0);
    return true;
  }

 private:
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  sockaddr_in address_{.sin_family = AF_INET,
                       .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const UniqueFd listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_KERNEL_LINGERING_H_

// A peer can send descriptors over a Unix socket, and the kernel closes those
// that nobody takes in the thread that reads or closes the socket. Such a close
// can wait for as long as the sender likes, as with SO_LINGER.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_UNTRUSTED_SOCKET_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_UNTRUSTED_SOCKET_H_

#include <sys/types.h>

#include <span>
#include <utility>

#include "base/unique_fd.h"

namespace drawbridge {

// SO_PASSRIGHTS of Linux 6.16, on the architectures that we support.
inline constexpr int kPassRightsOption = 83;

// Has the kernel refuse descriptors that are sent to `socket`, or to those that
// it accepts. Does nothing before Linux 6.16.
void RefuseDescriptors(const UniqueFd& socket);

// A Unix socket whose reads and whose close do not wait for its peer's
// descriptors, on any kernel.
class UntrustedSocket {
 public:
  explicit UntrustedSocket(UniqueFd socket) : socket_(std::move(socket)) {}
  UntrustedSocket(UntrustedSocket&&) = default;
  UntrustedSocket& operator=(UntrustedSocket&&) = delete;
  ~UntrustedSocket();

  // As recv with MSG_DONTWAIT.
  ssize_t Receive(std::span<char> buffer) const;

  const UniqueFd& fd() const { return socket_; }

 private:
  UniqueFd socket_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_UNTRUSTED_SOCKET_H_

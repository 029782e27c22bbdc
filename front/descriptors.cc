#include "front/descriptors.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <optional>
#include <string>

namespace drawbridge {

std::optional<Delivery> ReceiveDelivery(int socket) {
  std::array<char, 64> text;
  iovec part{.iov_base = text.data(), .iov_len = text.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  msghdr header{.msg_iov = &part,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
  const ssize_t size =
      TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
  if (size <= 0) return std::nullopt;
  Delivery delivery{std::string(text.data(), size)};
  const cmsghdr* rights = CMSG_FIRSTHDR(&header);
  for (size_t at = 0;
       rights != nullptr && CMSG_LEN(at + sizeof(int)) <= rights->cmsg_len;
       at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof(fd));
    delivery.fds.emplace_back(fd);
  }
  return delivery;
}

}  // namespace drawbridge

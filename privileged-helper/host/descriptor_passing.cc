#include "privileged-helper/host/descriptor_passing.h"

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "glog/logging.h"

namespace drawbridge {

bool SendWithDescriptors(const UniqueFd& socket, std::string bytes,
                         const std::vector<int>& fds, int flags,
                         std::string address) {
  constexpr size_t kMaxDescriptors = 2;
  CHECK(fds.size() <= kMaxDescriptors);
  iovec text{.iov_base = bytes.data(), .iov_len = bytes.size()};
  msghdr header{.msg_name = address.empty() ? nullptr : address.data(),
                .msg_namelen = static_cast<socklen_t>(address.size()),
                .msg_iov = &text,
                .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxDescriptors * sizeof(int))>
      control{};
  if (!fds.empty()) {
    const size_t size = fds.size() * sizeof(int);
    header.msg_control = control.data();
    header.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    *rights = {.cmsg_len = CMSG_LEN(size),
               .cmsg_level = SOL_SOCKET,
               .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), fds.data(), size);
  }
  return sendmsg(socket.get(), &header, flags | MSG_NOSIGNAL) >= 0;
}

}  // namespace drawbridge

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_DESCRIPTOR_PASSING_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_DESCRIPTOR_PASSING_H_

#include <string>
#include <vector>

#include "base/unique_fd.h"
namespace drawbridge {

// Sends `bytes` as one message, with up to two descriptors. `flags` are those
// of sendmsg. `address` is a sockaddr_un, for a socket that is not connected.
// After a failure, errno says why.
bool SendWithDescriptors(const UniqueFd& socket, std::string bytes,
                         const std::vector<int>& fds, int flags = 0,
                         std::string address = "");

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_DESCRIPTOR_PASSING_H_

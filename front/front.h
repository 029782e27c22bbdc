#ifndef DRAWBRIDGE_FRONT_FRONT_H_
#define DRAWBRIDGE_FRONT_FRONT_H_

#include <sys/types.h>

#include "base/unique_fd.h"

namespace drawbridge {

// Serves one user's connections, with no capability and no way to open a file
// or a socket, until the root process closes `socket`. The root process sends
// two messages there: "connection", with a user's connection and its channel;
// and "change", when anything on the host may have changed.
[[noreturn]] void RunFront(uid_t uid, const UniqueFd& socket);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_FRONT_FRONT_H_

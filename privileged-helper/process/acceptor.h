#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_ACCEPTOR_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_ACCEPTOR_H_

#include <sys/types.h>

#include <stop_token>

#include "absl/functional/function_ref.h"
#include "base/unique_fd.h"

namespace drawbridge {

// gRPC cannot say who is on the other end of a socket. So the helpers accept
// connections themselves, and gRPC sees only those that they pass on.

// Calls `on_connection` with each connection and its peer, until stopped.
void AcceptConnections(const UniqueFd& listener, const std::stop_token& stop,
                       absl::FunctionRef<void(UniqueFd, uid_t)> on_connection);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_ACCEPTOR_H_

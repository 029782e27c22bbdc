#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_ACCEPTOR_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_ACCEPTOR_H_

#include <sys/types.h>

#include <cstddef>
#include <memory>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "base/unique_fd.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/impl/service_type.h"

namespace drawbridge {

// gRPC cannot say who is on the other end of a socket. So the helpers accept
// connections themselves, and gRPC sees only those that they pass on.

// Calls `on_connection` with each connection and its peer, until stopped.
void AcceptConnections(const UniqueFd& listener, const std::stop_token& stop,
                       absl::FunctionRef<void(UniqueFd, uid_t)> on_connection);

// A server that listens nowhere, and is fed by AddConnection.
class PreacceptedServer {
 public:
  struct Limits {
    int request_size;
    int calls_per_connection;
    // A call that is cancelled frees its place on the connection, but not yet
    // its thread.
    int threads;
    // In bytes. gRPC holds a request whole before it looks at its size.
    size_t buffers;
  };

  // `service` must outlive this.
  PreacceptedServer(grpc::Service* service, const Limits& limits);
  // Cancels the calls in flight, and waits for their handlers.
  ~PreacceptedServer();

  void AddConnection(UniqueFd connection);

 private:
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_ACCEPTOR_H_

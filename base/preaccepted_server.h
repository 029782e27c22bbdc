#ifndef DRAWBRIDGE_BASE_PREACCEPTED_SERVER_H_
#define DRAWBRIDGE_BASE_PREACCEPTED_SERVER_H_

#include <cstddef>
#include <memory>

#include "base/unique_fd.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/server.h"

namespace drawbridge {

// A gRPC server that listens nowhere, and serves the connections that it is
// given.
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

#endif  // DRAWBRIDGE_BASE_PREACCEPTED_SERVER_H_

#include "privileged-helper/process/acceptor.h"

#include <sys/socket.h>

#include <chrono>
#include <stop_token>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/server_posix.h"

namespace drawbridge {

void AcceptConnections(const UniqueFd& listener, const std::stop_token& stop,
                       absl::FunctionRef<void(UniqueFd, uid_t)> on_connection) {
  const StopEvent stopped(stop);
  while (stopped.WaitForInput(listener.get())) {
    // gRPC hangs on a blocking socket.
    UniqueFd connection(accept4(listener.get(), nullptr, nullptr,
                                SOCK_NONBLOCK | SOCK_CLOEXEC));
    absl::StatusOr<ucred> peer = connection.valid()
                                     ? PeerCredentials(connection)
                                     : ErrnoStatus("accept");
    if (peer.ok()) {
      on_connection(std::move(connection), peer->uid);
    } else {
      LogIfError(peer.status(), "dropped a connection");
      SleepUnlessStopped(absl::Milliseconds(100), stop);
    }
  }
}

PreacceptedServer::PreacceptedServer(grpc::Service* service,
                                     const Limits& limits) {
  grpc::ServerBuilder builder;
  builder.RegisterService(service);
  builder.SetMaxReceiveMessageSize(limits.request_size);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                             limits.calls_per_connection);
  builder.SetResourceQuota(grpc::ResourceQuota()
                               .SetMaxThreads(limits.threads)
                               .Resize(limits.buffers));
  // A small request could otherwise unpack into a huge one.
  for (const grpc_compression_algorithm algorithm :
       {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  server_ = builder.BuildAndStart();
  CHECK(server_ != nullptr);
}

PreacceptedServer::~PreacceptedServer() {
  server_->Shutdown(std::chrono::system_clock::now());
}

void PreacceptedServer::AddConnection(UniqueFd connection) {
  grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
}

}  // namespace drawbridge

#include "base/preaccepted_server.h"

#include <chrono>

#include "base/unique_fd.h"
#include "glog/logging.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/server_posix.h"

namespace drawbridge {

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

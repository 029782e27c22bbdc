#include "base/grpc_support.h"

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "grpcpp/create_channel_posix.h"
#include "grpcpp/grpcpp.h"

namespace drawbridge {

void StartGrpc() {
  grpc_init();
  // gRPC makes its event engine anew whenever nothing uses one, and ends the
  // process if it finds no descriptor for that. This server has no service and
  // no thread, and only keeps the engine.
  [[maybe_unused]] static const grpc::Server* const kKeeper = [] {
    grpc::ServerBuilder builder;
    [[maybe_unused]] static const grpc::CompletionQueue* const kQueue =
        builder.AddCompletionQueue().release();
    return builder.BuildAndStart().release();
  }();
}

grpc::Status ToGrpcStatus(const absl::Status& status) {
  // The message travels in a header, and gRPC refuses headers over 8 KiB.
  constexpr size_t kMaxMessageSize = 2048;
  return {static_cast<grpc::StatusCode>(status.code()),
          Printable(status.message()).substr(0, kMaxMessageSize)};
}

absl::Status FromGrpcStatus(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          Printable(status.error_message())};
}

std::shared_ptr<grpc::Channel> ChannelFromSocket(UniqueFd connection) {
  // A lease can come with all the routes of its link.
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(64 << 20);
  return grpc::CreateCustomInsecureChannelFromFd("local", connection.Release(),
                                                 arguments);
}

}  // namespace drawbridge

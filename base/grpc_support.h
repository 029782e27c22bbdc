// The few things that every gRPC client and server here does alike.

#ifndef DRAWBRIDGE_BASE_GRPC_SUPPORT_H_
#define DRAWBRIDGE_BASE_GRPC_SUPPORT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "grpcpp/grpcpp.h"

namespace drawbridge {

// Starts gRPC for the rest of the process. Without this it would stop and start
// again with each short connection. It starts threads.
void StartGrpc();

// The two kinds of status have the same codes.
grpc::Status ToGrpcStatus(const absl::Status& status);
absl::Status FromGrpcStatus(const grpc::Status& status);

// A channel on a connected socket. It never reconnects.
std::shared_ptr<grpc::Channel> ChannelFromSocket(UniqueFd connection);

// Serves a watch: sends `current()` at once and whenever it has changed, until
// the client leaves or `stop` is requested. Calls `on_quiet` after each few
// seconds without a change.
template <typename Message, typename Current>
grpc::Status StreamChanges(
    grpc::ServerContext* context, grpc::ServerWriter<Message>* writer,
    ChangeSignal* changes, const std::stop_token& stop, const Current& current,
    const std::function<void()>& on_quiet = [] {}) {
  // One attach makes a run of changes, and a pod waits for it.
  constexpr absl::Duration kSettling = absl::Milliseconds(10);
  std::optional<std::string> sent;
  uint64_t seen = 0;
  while (!stop.stop_requested() && !context->IsCancelled()) {
    // The synchronous API has no way to be woken when a client leaves.
    const bool has_changed = changes->Wait(&seen, absl::Seconds(5), stop);
    if (!has_changed) on_quiet();
    if (!has_changed || context->IsCancelled()) continue;
    if (sent && SleepUnlessStopped(kSettling, stop))
      changes->Wait(&seen, absl::ZeroDuration());
    const Message message = current();
    if (std::string bytes = message.SerializeAsString(); bytes != sent) {
      if (!writer->Write(message)) break;
      sent = std::move(bytes);
    }
  }
  return {grpc::StatusCode::UNAVAILABLE, "the watch has ended"};
}

// The client's side of a watch: calls `on_message` until the stream ends or
// `stop` is requested, and returns why it ended.
template <typename Stub, typename Request, typename Message, typename OnMessage>
absl::Status FollowStream(Stub* stub,
                          std::unique_ptr<grpc::ClientReader<Message>> (
                              Stub::*method)(grpc::ClientContext*,
                                             const Request&),
                          const std::stop_token& stop,
                          const OnMessage& on_message,
                          const Request& request = {}) {
  grpc::ClientContext context;
  std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  auto reader = (stub->*method)(&context, request);
  for (Message message; reader->Read(&message);) on_message(message);
  return FromGrpcStatus(reader->Finish());
}

// What a watch sends at once.
template <typename Stub, typename Request, typename Message>
absl::StatusOr<Message> FirstOfStream(
    Stub* stub,
    std::unique_ptr<grpc::ClientReader<Message>> (Stub::*method)(
        grpc::ClientContext*, const Request&),
    absl::Duration timeout) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
  auto reader = (stub->*method)(&context, Request());
  Message message;
  if (!reader->Read(&message)) {
    RETURN_IF_ERROR(FromGrpcStatus(reader->Finish()));
    return absl::UnavailableError("the watch sent nothing");
  }
  context.TryCancel();
  return message;
}

// One call with a deadline.
template <typename Stub, typename Request, typename Response>
absl::StatusOr<Response> CallUnary(
    Stub* stub,
    grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                 Response*),
    const Request& request, absl::Duration timeout) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
  Response response;
  RETURN_IF_ERROR(
      FromGrpcStatus((stub->*method)(&context, request, &response)));
  return response;
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_GRPC_SUPPORT_H_

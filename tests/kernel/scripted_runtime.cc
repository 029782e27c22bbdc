#include "tests/kernel/scripted_runtime.h"

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "privileged-helper/node/nri/ttrpc_stream.h"

namespace drawbridge {

ScriptedRuntime::ScriptedRuntime(const UniqueFd& listener,
                                 const nri::SynchronizeRequest& running,
                                 const std::string& name) {
  // A plugin that was killed can have left a connection waiting.
  for (absl::Status status = absl::UnknownError(""); !status.ok();) {
    if (!StopEvent({}).WaitForInput(listener.get(), absl::Seconds(30))) return;
    connection_ =
        UniqueFd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    decoder_ = {};
    const absl::StatusOr<TtrpcMessage> greeting =
        Receive(TtrpcMessage::kRuntime);
    status = greeting.ok() ? Send({TtrpcMessage::kRuntime, greeting->stream_id,
                                   TtrpcMessage::kResponse, ""})
                           : greeting.status();
  }
  nri::ConfigureRequest configure;
  configure.set_runtime_name(name);
  configure.set_request_timeout_ms(2000);
  Call("Configure", configure).IgnoreError();
  Call("Synchronize", running).IgnoreError();
}

absl::Status ScriptedRuntime::Send(const TtrpcMessage& message) {
  const std::string bytes = EncodeTtrpc(message);
  return std::cmp_equal(
             send(connection_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
             bytes.size())
             ? absl::OkStatus()
             : absl::UnavailableError("the plugin hung up");
}

absl::StatusOr<TtrpcMessage> ScriptedRuntime::Receive(uint32_t channel) {
  std::array<char, 4096> buffer;
  for (ssize_t size = 0;
       (size = recv(connection_.get(), buffer.data(), buffer.size(), 0)) > 0;) {
    ASSIGN_OR_RETURN(const std::vector<TtrpcMessage> messages,
                     decoder_.Feed({buffer.data(), static_cast<size_t>(size)}));
    for (const TtrpcMessage& message : messages) {
      if (message.channel == channel) return message;
    }
  }
  return absl::UnavailableError("the plugin hung up");
}

absl::StatusOr<std::string> ScriptedRuntime::Call(
    const std::string& method, const google::protobuf::Message& request) {
  nri::TtrpcRequest call;
  call.set_service("nri.pkg.api.v1alpha1.Plugin");
  call.set_method(method);
  call.set_payload(request.SerializeAsString());
  // A client's streams have odd numbers.
  RETURN_IF_ERROR(Send({TtrpcMessage::kPlugin, next_stream_ += 2,
                        TtrpcMessage::kRequest, call.SerializeAsString()}));
  ASSIGN_OR_RETURN(const TtrpcMessage message, Receive(TtrpcMessage::kPlugin));
  nri::TtrpcResponse response;
  CHECK(response.ParseFromString(message.body));
  if (response.status().code() != 0)
    return absl::UnknownError(response.status().message());
  return response.payload();
}

nri::EventRequest SandboxEvent(const std::string& pod_uid,
                               const std::string& namespace_path) {
  nri::EventRequest event;
  event.mutable_pod()->set_sandbox_id("sandbox-of-" + pod_uid);
  event.mutable_pod()->set_uid(pod_uid);
  nri::Pod::Namespace* network =
      event.mutable_pod()->mutable_linux_settings()->add_namespaces();
  network->set_type("network");
  network->set_path(namespace_path);
  return event;
}

}  // namespace drawbridge

#ifndef DRAWBRIDGE_TESTS_KERNEL_SCRIPTED_RUNTIME_H_
#define DRAWBRIDGE_TESTS_KERNEL_SCRIPTED_RUNTIME_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/unique_fd.h"
#include "google/protobuf/message.h"
#include "privileged-helper/node/nri/ttrpc_stream.h"
#include "proto/nri.pb.h"

namespace drawbridge {

// Speaks NRI to a plugin as a runtime would. It stands in for containerd only
// where the hardware is made up too, or where each call must come at a chosen
// moment; tests/cluster has the real one.
class ScriptedRuntime {
 public:
  // Waits for a plugin to register, and tells it of the sandboxes in `running`.
  // If it dies meanwhile, the next call fails.
  explicit ScriptedRuntime(const UniqueFd& listener,
                           const nri::SynchronizeRequest& running = {},
                           const std::string& name = "script");

  absl::StatusOr<std::string> Call(const std::string& method,
                                   const google::protobuf::Message& request);

 private:
  absl::Status Send(const TtrpcMessage& message);
  absl::StatusOr<TtrpcMessage> Receive(uint32_t channel);

  UniqueFd connection_;
  TtrpcDecoder decoder_;
  uint32_t next_stream_ = 1;
};

// An event about the one sandbox of a pod.
nri::EventRequest SandboxEvent(const std::string& pod_uid,
                               const std::string& namespace_path);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_KERNEL_SCRIPTED_RUNTIME_H_

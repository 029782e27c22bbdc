#include "privileged-helper/node/nri/session.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "privileged-helper/node/nri/ttrpc_stream.h"
#include "proto/journal.pb.h"
#include "proto/nri.pb.h"
#include "rules/pod_guard.h"

namespace drawbridge {
namespace {

constexpr int EventBit(nri::Event event) { return 1 << (event - 1); }

template <typename Message>
absl::StatusOr<Message> ParseNri(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes))
    return absl::InvalidArgumentError("malformed " + message.GetTypeName());
  return message;
}

v1::Sandbox SandboxOf(const nri::Pod& pod) {
  v1::Sandbox sandbox;
  sandbox.set_id(pod.sandbox_id());
  sandbox.set_pod_uid(pod.uid());
  sandbox.set_pid(pod.pid());
  for (const nri::Pod::Namespace& entry : pod.linux_settings().namespaces()) {
    if (entry.type() == "network") sandbox.set_namespace_path(entry.path());
  }
  if (auto claims = pod.annotations().find(kSharedClaimsAnnotation);
      claims != pod.annotations().end()) {
    for (const absl::string_view name : absl::StrSplit(claims->second, ','))
      sandbox.add_claim_names(absl::StrCat(pod.name_space(), "/", name));
  }
  return sandbox;
}

}  // namespace

std::string NriSession::Greeting() {
  nri::RegisterPluginRequest plugin;
  plugin.set_name(kNriPluginName);
  plugin.set_index("10");
  nri::TtrpcRequest request;
  request.set_service("nri.pkg.api.v1alpha1.Runtime");
  request.set_method("RegisterPlugin");
  request.set_payload(plugin.SerializeAsString());
  return EncodeTtrpc({TtrpcMessage::kRuntime, 1, TtrpcMessage::kRequest,
                      request.SerializeAsString()});
}

absl::StatusOr<std::string> NriSession::Feed(absl::string_view bytes) {
  ASSIGN_OR_RETURN(std::vector<TtrpcMessage> messages, decoder_.Feed(bytes));
  std::string replies;
  for (const TtrpcMessage& message : messages) {
    if (message.channel == TtrpcMessage::kRuntime) {
      ASSIGN_OR_RETURN(auto response,
                       ParseNri<nri::TtrpcResponse>(message.body));
      if (response.status().code() != 0)
        return absl::UnavailableError("the runtime refused the plugin: " +
                                      Printable(response.status().message()));
    } else if (message.type == TtrpcMessage::kRequest) {
      ASSIGN_OR_RETURN(auto request, ParseNri<nri::TtrpcRequest>(message.body));
      const absl::StatusOr<std::string> result = Call(request);
      nri::TtrpcResponse response;
      if (result.ok()) {
        response.set_payload(*result);
      } else {
        // The runtime takes some codes for a broken plugin, and goes on without
        // it. UNKNOWN is always a refusal.
        response.mutable_status()->set_code(
            static_cast<int>(absl::IsUnimplemented(result.status())
                                 ? absl::StatusCode::kUnimplemented
                                 : absl::StatusCode::kUnknown));
        response.mutable_status()->set_message(
            "drawbridge: " + Printable(result.status().message()));
      }
      replies +=
          EncodeTtrpc({TtrpcMessage::kPlugin, message.stream_id,
                       TtrpcMessage::kResponse, response.SerializeAsString()});
    }
  }
  return replies;
}

absl::StatusOr<std::string> NriSession::Call(const nri::TtrpcRequest& request) {
  const std::string& method = request.method();
  if (method == "Configure") return Configure(request.payload());
  if (method == "Synchronize") return Synchronize(request.payload());
  if (method == "ValidateContainerAdjustment") return "";
  if (method == "StateChange") {
    ASSIGN_OR_RETURN(auto change,
                     ParseNri<nri::StateChangeRequest>(request.payload()));
    OnEvent(change.event(), change.pod(), change.container());
    return "";
  }
  if (method == "CreateContainer") {
    ASSIGN_OR_RETURN(auto event,
                     ParseNri<nri::EventRequest>(request.payload()));
    ASSIGN_OR_RETURN(
        const nri::CreateContainerResponse response,
        events_->CreatingContainer(SandboxOf(event.pod()), event.container()));
    return response.SerializeAsString();
  }
  if (method == "StopContainer") {
    ASSIGN_OR_RETURN(auto event,
                     ParseNri<nri::EventRequest>(request.payload()));
    nri::StopContainerResponse response;
    for (nri::ContainerUpdate& update :
         events_->ContainerStopped(event.container().id()))
      *response.add_updates() = std::move(update);
    return response.SerializeAsString();
  }
  // From NRI 0.12, each event has a method of its own.
  for (const auto& [name, kind] :
       {std::pair("RunPodSandbox", nri::RUN_POD_SANDBOX),
        std::pair("StopPodSandbox", nri::STOP_POD_SANDBOX),
        std::pair("RemovePodSandbox", nri::REMOVE_POD_SANDBOX),
        std::pair("PostStartContainer", nri::POST_START_CONTAINER),
        std::pair("RemoveContainer", nri::REMOVE_CONTAINER)}) {
    if (method != name) continue;
    ASSIGN_OR_RETURN(auto event,
                     ParseNri<nri::EventRequest>(request.payload()));
    OnEvent(kind, event.pod(), event.container());
    return "";
  }
  return absl::UnimplementedError("no method " + Quoted(method));
}

absl::StatusOr<std::string> NriSession::Configure(const std::string& payload) {
  ASSIGN_OR_RETURN(auto request, ParseNri<nri::ConfigureRequest>(payload));
  if (request.request_timeout_ms() > 0)
    request_timeout_ = absl::Milliseconds(request.request_timeout_ms());
  nri::ConfigureResponse response;
  if (purpose_ == Purpose::kOnlyList) {
    // An empty mask would mean every event.
    response.set_event_mask(EventBit(nri::REMOVE_POD_SANDBOX));
    return response.SerializeAsString();
  }
  LOG(INFO) << "connected through NRI to " << Printable(request.runtime_name())
            << " " << Printable(request.runtime_version());
  may_miss_sandboxes_ = request.runtime_name() == "cri-o";
  response.set_event_mask(
      EventBit(nri::RUN_POD_SANDBOX) | EventBit(nri::STOP_POD_SANDBOX) |
      EventBit(nri::REMOVE_POD_SANDBOX) | EventBit(nri::CREATE_CONTAINER) |
      EventBit(nri::POST_START_CONTAINER) | EventBit(nri::STOP_CONTAINER) |
      EventBit(nri::REMOVE_CONTAINER));
  // The runtime creates a container when a plugin times out, but not when a
  // validator does. An older runtime refuses a plugin that asks to validate.
  if (HasValidators(request.runtime_name(), request.runtime_version()))
    response.set_event_mask(response.event_mask() |
                            EventBit(nri::VALIDATE_CONTAINER_ADJUSTMENT));
  return response.SerializeAsString();
}

absl::StatusOr<std::string> NriSession::Synchronize(
    const std::string& payload) {
  ASSIGN_OR_RETURN(auto request, ParseNri<nri::SynchronizeRequest>(payload));
  for (const nri::Pod& pod : request.pods())
    sandboxes_so_far_.push_back(SandboxOf(pod));
  containers_so_far_.insert(containers_so_far_.end(),
                            request.containers().begin(),
                            request.containers().end());
  nri::SynchronizeResponse response;
  is_synchronized_ = !request.more();
  if (is_synchronized_ && purpose_ == Purpose::kOnlyList) {
    events_->SandboxesListed(sandboxes_so_far_, Deadline());
  } else if (is_synchronized_) {
    for (nri::ContainerUpdate& update : events_->Synchronize(
             std::exchange(sandboxes_so_far_, {}),
             std::exchange(containers_so_far_, {}), Deadline()))
      *response.add_updates() = std::move(update);
  }
  response.set_more(request.more());
  return response.SerializeAsString();
}

void NriSession::OnEvent(nri::Event event, const nri::Pod& pod,
                         const nri::Container& container) {
  if (event == nri::POST_START_CONTAINER)
    events_->ContainerStarted(container.id());
  if (event == nri::REMOVE_CONTAINER) events_->ContainerRemoved(container.id());
  if (event == nri::RUN_POD_SANDBOX) {
    v1::Sandbox sandbox = SandboxOf(pod);
    sandbox.set_is_running(true);
    events_->SandboxStarted(sandbox, Deadline());
  }
  if (event == nri::STOP_POD_SANDBOX || event == nri::REMOVE_POD_SANDBOX)
    events_->SandboxStopped(SandboxOf(pod), Deadline());
}

// The rest of the time is for the reply to travel on a busy machine.
absl::Time NriSession::Deadline() const {
  return absl::Now() + request_timeout_ * 3 / 4;
}

}  // namespace drawbridge

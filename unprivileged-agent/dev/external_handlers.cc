#include "unprivileged-agent/dev/external_handlers.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/files.h"
#include "base/grpc_support.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "google/protobuf/util/message_differencer.h"
#include "grpcpp/server_builder.h"
#include "proto/akri.grpc.pb.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/handler_stream.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr int kHandlersFormatVersion = 1;
// A scan of a network is slow.
constexpr absl::Duration kTimeToAnswer = absl::Minutes(1);
constexpr absl::Duration kTimeToReturn = absl::Minutes(1);

}  // namespace

class ExternalHandlers::Service final : public v0::Registration::Service {
 public:
  explicit Service(ExternalHandlers* owner) : owner_(owner) {}

  grpc::Status RegisterDiscoveryHandler(grpc::ServerContext*,
                                        const v0::Handler* handler,
                                        v0::Registered*) override {
    const absl::Status status = owner_->Register(*handler);
    LogIfError(status, "refused a discovery handler");
    return ToGrpcStatus(status);
  }

 private:
  ExternalHandlers* owner_;
};

ExternalHandlers::ExternalHandlers(std::string directory,
                                   std::string state_file,
                                   ChangeSignal* changes)
    : directory_(std::move(directory)),
      state_file_(std::move(state_file)),
      changes_(changes),
      service_(std::make_unique<Service>(this)) {
  Load();
}

// Handlers register again by themselves, so little is lost with the file.
void ExternalHandlers::Load() {
  const absl::StatusOr<std::string> text = ReadFile(state_file_);
  if (absl::IsNotFound(text.status())) return;
  const Json stored = ParseJson(text.value_or("")).value_or(Json());
  if (NumberAt(stored, "formatVersion") != kHandlersFormatVersion) {
    LOG(WARNING) << "waiting for discovery handlers to register again, since "
                 << state_file_
                 << " is unreadable, damaged or from a later release";
    return;
  }
  absl::MutexLock lock(&mutex_);
  for (const Json& entry : ListAt(stored, "handlers")) {
    v0::Handler handler;
    handler.set_name(TextAt(entry, "name"));
    handler.set_endpoint(TextAt(entry, "endpoint"));
    handler.set_transport(JsonAt(entry, "tcp") == true
                              ? v0::Handler::TCP
                              : v0::Handler::UNIX_SOCKET);
    handler.set_is_shared(JsonAt(entry, "shared") == true);
    Add(handler).IgnoreError();
  }
}

ExternalHandlers::~ExternalHandlers() {
  if (server_ != nullptr) server_->Shutdown(absl::ToChronoTime(absl::Now()));
}

absl::Status ExternalHandlers::Listen() {
  // Whoever can enter the folder can register.
  if (chmod(directory_.c_str(), 0770) != 0)
    return ErrnoStatus("the handlers' folder " + Printable(directory_));
  grpc::ServerBuilder builder;
  builder.AddListeningPort(
      absl::StrCat("unix:", directory_, "/agent-registration.sock"),
      grpc::InsecureServerCredentials());
  server_ = builder.SetMaxReceiveMessageSize(4096)
                .RegisterService(service_.get())
                .BuildAndStart();
  return server_ != nullptr
             ? absl::OkStatus()
             : absl::InternalError("cannot listen in " + Printable(directory_));
}

void ExternalHandlers::Save() const {
  Json handlers = Json::array();
  for (const auto& [target, handler] : by_target_)
    handlers.push_back({{"name", handler.name()},
                        {"endpoint", handler.endpoint()},
                        {"tcp", handler.transport() == v0::Handler::TCP},
                        {"shared", handler.is_shared()}});
  LogIfError(ReplaceFile(state_file_,
                         DumpJson({{"formatVersion", kHandlersFormatVersion},
                                   {"handlers", handlers}})),
             "record the discovery handlers");
}

absl::Status ExternalHandlers::Register(const v0::Handler& handler) {
  absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const bool is_new, Add(handler));
  last_registration_[HandlerTarget(handler, directory_).value()] = absl::Now();
  std::erase_if(last_registration_, [](const auto& entry) {
    return absl::Now() - entry.second > kTimeToReturn;
  });
  if (!is_new) return absl::OkStatus();
  Save();
  changes_->Notify();
  return absl::OkStatus();
}

absl::StatusOr<bool> ExternalHandlers::Add(const v0::Handler& handler) {
  if (handler.name().empty() || handler.name().size() > 63 ||
      handler.name() != Printable(handler.name()) ||
      Configuration{.handler = handler.name()}.is_built_in())
    return absl::InvalidArgumentError(Quoted(handler.name()) +
                                      " is a built-in handler, or no name");
  ASSIGN_OR_RETURN(const std::string target,
                   HandlerTarget(handler, directory_));
  if (!by_target_.contains(target) && by_target_.size() == kMaxHandlers) {
    // Nothing else would tell that one which nobody asks has gone.
    auto unused = std::ranges::find_if(by_target_, [&](const auto& entry) {
      return !in_use_.contains(entry.first);
    });
    if (unused == by_target_.end())
      return absl::ResourceExhaustedError(
          absl::StrCat("a node takes ", kMaxHandlers, " handlers"));
    by_target_.erase(unused);
  }
  if (by_target_[target].SerializeAsString() == handler.SerializeAsString())
    return false;
  LOG(INFO) << "the discovery handler " << handler.name() << " is at "
            << target;
  by_target_[target] = handler;
  return true;
}

std::optional<Finding> ExternalHandlers::Ask(const std::string& configuration,
                                             const std::string& handler,
                                             const v0::Query& query) {
  std::map<std::string, Asked> before =
      std::exchange(asked_[configuration], {});
  absl::MutexLock lock(&mutex_);
  Finding all;
  bool is_awaited = false;
  std::vector<absl::Status> unreachable;
  for (const auto& [target, registered] : by_target_) {
    if (registered.name() != handler) continue;
    Asked& asked = asked_[configuration][target] = std::move(before[target]);
    if (asked.stream == nullptr ||
        asked.stream->is_shared() != registered.is_shared() ||
        !google::protobuf::util::MessageDifferencer::Equals(
            asked.stream->query(), query))
      asked = {std::make_unique<HandlerStream>(target, registered.is_shared(),
                                               query, changes_),
               absl::Now()};
    const std::optional<Finding> finding = asked.stream->finding();
    is_awaited |= !finding && absl::Now() - asked.since < kTimeToAnswer;
    if (!finding) continue;
    all.devices.insert(all.devices.end(), finding->devices.begin(),
                       finding->devices.end());
    if (absl::IsUnavailable(finding->error)) {
      unreachable.push_back(finding->error);
    } else {
      all.error.Update(finding->error);
    }
  }
  // A handler whose pod is replaced comes back at another address, and may find
  // nothing to say.
  if (!unreachable.empty()) {
    is_awaited = false;
    if (unreachable.size() == asked_[configuration].size())
      all.error = unreachable.front();
  }
  all.lacks_handler = asked_[configuration].empty();
  if (all.lacks_handler)
    all.notes.push_back(
        absl::StrCat("no handler named ", Quoted(handler), " has registered"));
  return is_awaited ? std::nullopt : std::optional(all);
}

void ExternalHandlers::KeepOnly(const std::set<std::string>& configurations) {
  std::erase_if(asked_, [&](const auto& entry) {
    return !configurations.contains(entry.first);
  });
  absl::MutexLock lock(&mutex_);
  in_use_.clear();
  for (const auto& [configuration, by_target] : asked_) {
    for (const auto& [target, asked] : by_target) {
      in_use_.insert(target);
      const auto handler = by_target_.find(target);
      if (handler == by_target_.end() ||
          asked.stream->TimeUnreachable() <= kTimeToReturn)
        continue;
      // It has come back, and its stream has yet to try again.
      if (const auto last = last_registration_.find(target);
          last != last_registration_.end() &&
          absl::Now() - last->second < kTimeToReturn)
        continue;
      by_target_.erase(handler);
      Save();
    }
  }
}

}  // namespace drawbridge

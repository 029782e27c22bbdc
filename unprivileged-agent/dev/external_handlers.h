#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_EXTERNAL_HANDLERS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_EXTERNAL_HANDLERS_H_

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "grpcpp/server.h"
#include "proto/akri.pb.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/handler_stream.h"

namespace drawbridge {

// The handlers that have registered in one folder, through Akri's protocol.
class ExternalHandlers {
 public:
  static constexpr size_t kMaxHandlers = 64;

  // Registrations are kept in `state_file`, so that a restart withdraws
  // nothing.
  ExternalHandlers(std::string directory, std::string state_file,
                   ChangeSignal* changes);
  ~ExternalHandlers();

  absl::Status Listen();

  // These two are for one thread. What every handler of that name now finds;
  // nothing while one that has just been asked may be about to answer.
  std::optional<Finding> Ask(const std::string& configuration,
                             const std::string& handler,
                             const v0::Query& query);

  // Ends the questions of every other configuration, and forgets handlers that
  // have long been gone.
  void KeepOnly(const std::set<std::string>& configurations);

 private:
  class Service;
  struct Asked {
    std::unique_ptr<HandlerStream> stream;
    absl::Time since;
  };

  void Load();
  absl::Status Register(const v0::Handler& handler);
  // Whether that has changed anything.
  absl::StatusOr<bool> Add(const v0::Handler& handler)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Save() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string directory_;
  const std::string state_file_;
  ChangeSignal* changes_;
  absl::Mutex mutex_;
  std::map<std::string, v0::Handler> by_target_ ABSL_GUARDED_BY(mutex_);
  // The targets that some configuration asks.
  std::set<std::string> in_use_ ABSL_GUARDED_BY(mutex_);
  // By target, for a minute.
  std::map<std::string, absl::Time> last_registration_ ABSL_GUARDED_BY(mutex_);
  // By the configuration's name, then by the handler's target.
  std::map<std::string, std::map<std::string, Asked>> asked_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_EXTERNAL_HANDLERS_H_

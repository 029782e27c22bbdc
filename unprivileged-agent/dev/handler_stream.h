#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_HANDLER_STREAM_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_HANDLER_STREAM_H_

#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "proto/akri.pb.h"
#include "unprivileged-agent/dev/finding.h"

namespace drawbridge {

// Where to reach a handler that has registered, as a gRPC target. A socket is
// taken to be in `directory`, wherever the handler has that mounted.
absl::StatusOr<std::string> HandlerTarget(const v0::Handler& handler,
                                          const std::string& directory);

// One configuration's question to one external handler, asked again whenever
// the handler has gone away.
class HandlerStream {
 public:
  HandlerStream(std::string target, bool is_shared, v0::Query query,
                ChangeSignal* changes)
      : target_(std::move(target)),
        is_shared_(is_shared),
        query_(std::move(query)),
        changes_(changes),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  const v0::Query& query() const { return query_; }
  bool is_shared() const { return is_shared_; }

  // The last answer, or why there is none now. Nothing until either is known.
  std::optional<Finding> finding() const;

  // For how long no connection could be made.
  absl::Duration TimeUnreachable() const;

 private:
  void Run(const std::stop_token& stop);
  void Set(Finding finding);

  const std::string target_;
  const bool is_shared_;
  const v0::Query query_;
  ChangeSignal* changes_;
  mutable absl::Mutex mutex_;
  std::optional<Finding> finding_ ABSL_GUARDED_BY(mutex_);
  std::optional<absl::Time> unreachable_since_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_HANDLER_STREAM_H_

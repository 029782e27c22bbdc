#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CHILD_CHANNEL_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CHILD_CHANNEL_H_

#include <sys/socket.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/frames.h"
#include "base/status_fields.h"
#include "base/unique_fd.h"
#include "glog/logging.h"

namespace drawbridge {

// The root process is of no use without all its children, and cannot start
// another. Exiting as in a crash loses nothing, and has systemd restart it.
[[noreturn]] inline void ExitForLostChild(const std::string& program) {
  LOG(ERROR) << program << " has ended, so this helper does too";
  std::_Exit(1);
}

// The root process's channel to a child process that it trusts; see
// child_calls.proto. Safe from any thread.
template <typename Request, typename Message>
class ChildChannel {
 public:
  // Calls `on_message` with each of the child's messages, on a thread of its
  // own.
  ChildChannel(std::string program, UniqueFd socket,
               std::function<void(Message*)> on_message)
      : program_(std::move(program)),
        socket_(std::move(socket)),
        on_message_(std::move(on_message)),
        reader_([this](const std::stop_token& stop) { Read(stop); }) {}

  // When Call returns, `on_message` has had every message before the answer.
  absl::Status Call(Request request,
                    absl::Duration patience = absl::InfiniteDuration()) {
    const uint64_t id = ++last_id_;
    request.set_id(id);
    {
      absl::MutexLock lock(&mutex_);
      answers_[id];
    }
    if (absl::MutexLock lock(&send_mutex_);
        !SendFrame(socket_.get(), request).ok())
      ExitForLostChild(program_);
    absl::MutexLock lock(&mutex_);
    const std::optional<absl::Status>& answer = answers_[id];
    auto is_answered = [&] { return answer.has_value(); };
    mutex_.AwaitWithTimeout(absl::Condition(&is_answered), patience);
    return answers_.extract(id).mapped().value_or(
        absl::UnavailableError(program_ + " does not answer"));
  }

 private:
  void Read(const std::stop_token& stop) {
    const std::stop_callback hang_up(
        stop, [this] { shutdown(socket_.get(), SHUT_RDWR); });
    for (Message message; ReceiveFrame(socket_.get(), &message).ok();) {
      on_message_(&message);
      absl::MutexLock lock(&mutex_);
      if (auto awaited = answers_.find(message.answer().id());
          awaited != answers_.end())
        awaited->second = StatusOf(message.answer());
    }
    if (!stop.stop_requested()) ExitForLostChild(program_);
  }

  const std::string program_;
  const UniqueFd socket_;
  const std::function<void(Message*)> on_message_;
  std::atomic<uint64_t> last_id_ = 0;
  absl::Mutex send_mutex_;
  absl::Mutex mutex_;
  // The answer to each waiting call, by its id; unset until it comes.
  std::map<uint64_t, std::optional<absl::Status>> answers_
      ABSL_GUARDED_BY(mutex_);
  std::jthread reader_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CHILD_CHANNEL_H_

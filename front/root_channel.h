#ifndef DRAWBRIDGE_FRONT_ROOT_CHANNEL_H_
#define DRAWBRIDGE_FRONT_ROOT_CHANNEL_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "base/frames.h"
#include "base/status_fields.h"
#include "base/unique_fd.h"
#include "proto/host_calls.pb.h"
namespace drawbridge {

// A connection's channel to the root process; see host_calls.proto. Safe from
// any thread.
class RootChannel {
 public:
  explicit RootChannel(UniqueFd socket) : socket_(std::move(socket)) {}

  // If the root process has hung up, the reply says so.
  v1::HostReply Call(const v1::HostRequest& request) {
    absl::MutexLock lock(&mutex_);
    v1::HostReply reply;
    if (!SendFrame(socket_.get(), request).ok() ||
        !ReceiveFrame(socket_.get(), &reply).ok())
      SetStatus(absl::UnavailableError("the host helper has stopped"), &reply);
    return reply;
  }

  int fd() const { return socket_.get(); }

 private:
  const UniqueFd socket_;
  absl::Mutex mutex_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_FRONT_ROOT_CHANNEL_H_

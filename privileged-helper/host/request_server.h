#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REQUEST_SERVER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REQUEST_SERVER_H_

#include <cstddef>
#include <list>
#include <map>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "base/unique_fd.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/host/untrusted_socket.h"
#include "proto/host_calls.pb.h"
namespace drawbridge {

// Reads the fronts' requests and sends the replies on one thread, and answers
// them on a fixed number of workers. No front can block any of these threads.
// Safe from any thread.
class RequestServer {
 public:
  // The last idle worker is kept for root.
  static constexpr int kWorkers = 16;
  // The most requests of one user being answered or with unread replies.
  static constexpr int kBusyPerUser = 4;

  struct Count {
    size_t of_user = 0;
    size_t in_all = 0;
  };

  RequestServer();

  // Serves the channel until its front closes it or breaks the protocol.
  void Add(UntrustedSocket socket, Session session);

  Count CountChannels(uid_t uid) const;

 private:
  struct Channel {
    // In kAnswering, the channel belongs to a worker.
    enum State { kReading, kQueued, kAnswering, kWriting, kClosed };

    uid_t uid() const { return session.peer.uid; }

    UntrustedSocket socket;
    Session session;
    State state = kReading;
    v1::HostRequest request;
    // The part of a request that has come, or the whole reply.
    std::string bytes;
    size_t written = 0;
  };

  void Poll(const std::stop_token& stop);
  void Work(const std::stop_token& stop);
  void Read(Channel* channel) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Write(Channel* channel) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The first channel of the queue whose user has room; the end if none.
  std::list<Channel*>::iterator NextInQueue()
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // An eventfd, which wakes Poll to look at the channels again.
  const UniqueFd wake_;
  mutable absl::Mutex mutex_;
  std::list<Channel> channels_ ABSL_GUARDED_BY(mutex_);
  std::list<Channel*> queue_ ABSL_GUARDED_BY(mutex_);
  // The number of each user's channels in kAnswering or kWriting.
  std::map<uid_t, int> busy_ ABSL_GUARDED_BY(mutex_);
  int idle_workers_ ABSL_GUARDED_BY(mutex_) = kWorkers;
  std::vector<std::jthread> threads_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REQUEST_SERVER_H_

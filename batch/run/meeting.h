#ifndef DRAWBRIDGE_BATCH_RUN_MEETING_H_
#define DRAWBRIDGE_BATCH_RUN_MEETING_H_

#include <chrono>
#include <map>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// The folder of a shared file system in which a run's tasks meet. Each writes
// one file of its own. The leader reads them all, and the others only the
// leader's. It uses no lock and no file's time, which such file systems keep
// badly.
class Meeting {
 public:
  Meeting(std::string folder, int rank)
      : folder_(std::move(folder)), rank_(rank) {}

  // Makes the folder, and removes those beside it that were left a day ago.
  absl::Status Open() const;

  // Writes this task's state if it has changed, and now and then as a sign of
  // life.
  absl::Status Publish(Json state);

  // Reads the states of these ranks again. False if the folder has gone.
  bool Refresh(int first_rank, int last_rank);

  // Null until that task has published one.
  const Json& StateOf(int rank) { return peers_[rank].state; }

  // For how long this task has looked, and seen no sign of that one's life.
  absl::Duration SilenceOf(int rank) { return peers_[rank].silence; }

  const std::string& folder() const { return folder_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Peer {
    Json state;
    absl::Duration silence;
  };

  const std::string folder_;
  const int rank_;
  Json published_;
  int beat_ = 0;
  Clock::time_point published_at_;
  Clock::time_point refreshed_at_ = Clock::now();
  std::map<int, Peer> peers_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_MEETING_H_

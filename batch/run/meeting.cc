#include "batch/run/meeting.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

namespace fs = ::std::filesystem;

constexpr std::chrono::seconds kBeatInterval(5);

std::string FileOf(int rank) { return absl::StrCat("task-", rank, ".json"); }

}  // namespace

absl::Status Meeting::Open() const {
  // The folder will hold the token with which hosts join.
  RETURN_IF_ERROR(MakeDirectories(folder_, 0700));
  const fs::path parent = fs::path(folder_).parent_path();
  std::error_code ignored;
  // The server's clock need not be ours, so the new folder tells the time.
  const fs::file_time_type now = fs::last_write_time(folder_, ignored);
  for (const std::string& name : rank_ == 0 && !ignored
                                     ? ListDirectory(parent)
                                     : std::vector<std::string>()) {
    if ((name.starts_with("run-") || name.ends_with(".partial")) &&
        fs::last_write_time(parent / name, ignored) + std::chrono::hours(24) <
            now &&
        !ignored)
      fs::remove_all(parent / name, ignored);
  }
  return absl::OkStatus();
}

absl::Status Meeting::Publish(Json state) {
  if (state == published_ && Clock::now() - published_at_ < kBeatInterval)
    return absl::OkStatus();
  Json with_beat = state;
  with_beat["beat"] = ++beat_;
  RETURN_IF_ERROR(ReplaceFile(absl::StrCat(folder_, "/", FileOf(rank_)),
                              DumpJson(with_beat), Durability::kSurvivesKill));
  published_ = std::move(state);
  published_at_ = Clock::now();
  return absl::OkStatus();
}

bool Meeting::Refresh(int first_rank, int last_rank) {
  // While the file system hangs, or the job is suspended, no task can write.
  const Clock::time_point before = std::exchange(refreshed_at_, Clock::now());
  const absl::Duration passed =
      std::min(absl::FromChrono(refreshed_at_ - before), absl::Seconds(2));
  // Opening the folder makes NFS forget which names were missing.
  const absl::StatusOr<std::vector<std::string>> names = ReadDirectory(folder_);
  for (int rank = first_rank; rank <= last_rank; ++rank) {
    Peer& peer = peers_[rank];
    const absl::StatusOr<Json> state = ParseJson(
        ReadFile(absl::StrCat(folder_, "/", FileOf(rank))).value_or(""));
    peer.silence += passed;
    if (state.ok() && *state != peer.state) peer = {*state};
  }
  return !absl::IsNotFound(names.status());
}

}  // namespace drawbridge

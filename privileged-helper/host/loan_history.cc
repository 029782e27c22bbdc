#include "privileged-helper/host/loan_history.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/files.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "privileged-helper/journal/record_files.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

absl::Status AppendToHistory(const std::string& folder,
                             const v1::Lease& lease) {
  constexpr off_t kMaxFileBytes = 8 << 20;
  const std::string stem = absl::StrCat(folder, "/", lease.uid());
  const std::string path = stem + ".jsonl";
  ASSIGN_OR_RETURN(const std::string json, EncodeRecord(lease));
  // The first newline ends a line that a full disk has cut short.
  const std::string line = "\n" + json;
  RETURN_IF_ERROR(MakeDirectories(folder, 0700));
  static auto* const kOneAtATime = new absl::Mutex();
  absl::MutexLock lock(kOneAtATime);
  ASSIGN_OR_RETURN(const UniqueFd file,
                   OpenFile(path, O_WRONLY | O_CREAT | O_APPEND));
  if (std::cmp_not_equal(write(file.get(), line.data(), line.size()),
                         line.size()) ||
      (lseek(file.get(), 0, SEEK_CUR) > kMaxFileBytes &&
       std::rename(path.c_str(), (stem + ".old.jsonl").c_str()) != 0))
    return ErrnoStatus("write " + path);
  return absl::OkStatus();
}

}  // namespace drawbridge

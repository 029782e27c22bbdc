#ifndef DRAWBRIDGE_BASE_FILES_H_
#define DRAWBRIDGE_BASE_FILES_H_

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/unique_fd.h"

namespace drawbridge {

// No file that people write for us is larger.
inline constexpr size_t kMaxFileSize = size_t{1} << 20;

// Opens with O_CLOEXEC. A new file is its owner's alone.
absl::StatusOr<UniqueFd> OpenFile(const std::string& path, int flags);

// Refuses a file over `max_size` without reading all of it.
absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     size_t max_size = kMaxFileSize);

// The same for what is already open. `name` is for messages.
absl::StatusOr<std::string> ReadToEnd(int fd, const std::string& name,
                                      size_t max_size);

// The contents without surrounding white space, or "" if unreadable: the way
// to read an optional file of sysfs or procfs.
std::string ReadValue(const std::string& path);

// Writes to a file of sysfs or procfs.
absl::Status WriteValue(const std::string& path, absl::string_view value);

enum class Durability { kSurvivesKill, kSurvivesPowerCut };

// Readers see the old contents or the new, also after `durability`. The
// temporary file is `path` + ".tmp", so one path needs one writer at a time.
absl::Status ReplaceFile(const std::string& path, absl::string_view contents,
                         Durability durability = Durability::kSurvivesPowerCut);

// A missing file is a success.
absl::Status RemoveFile(const std::string& path);

// Makes missing parents too. `mode` is for the last folder, if it is new.
absl::Status MakeDirectories(const std::string& path, mode_t mode);

// The names in a folder, sorted.
absl::StatusOr<std::vector<std::string>> ReadDirectory(const std::string& path);

// The same for an optional folder of sysfs or procfs: none if it is unreadable.
std::vector<std::string> ListDirectory(const std::string& path);

// Keeps other processes from locking `path` while the result is open.
absl::StatusOr<UniqueFd> LockDirectory(const std::string& path);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_FILES_H_

#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace drawbridge {
namespace {

absl::Status WriteAll(const UniqueFd& fd, absl::string_view contents,
                      const std::string& path) {
  while (!contents.empty()) {
    ssize_t size = write(fd.get(), contents.data(), contents.size());
    if (size < 0) return ErrnoStatus(absl::StrCat("write ", Printable(path)));
    contents.remove_prefix(size);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<UniqueFd> OpenFile(const std::string& path, int flags) {
  UniqueFd fd(open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!fd.valid()) return ErrnoStatus(absl::StrCat("open ", Printable(path)));
  return fd;
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_size) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_RDONLY));
  return ReadToEnd(fd.get(), path, max_size);
}

absl::StatusOr<std::string> ReadToEnd(int fd, const std::string& name,
                                      size_t max_size) {
  std::string contents;
  std::array<char, 16384> buffer;
  while (contents.size() <= max_size) {
    ssize_t size = read(fd, buffer.data(), buffer.size());
    if (size < 0) return ErrnoStatus(absl::StrCat("read ", Printable(name)));
    if (size == 0) return contents;
    contents.append(buffer.data(), size);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      Printable(name), ": larger than the limit of ", max_size, " bytes"));
}

std::string ReadValue(const std::string& path) {
  std::string value = ReadFile(path).value_or("");
  absl::StripAsciiWhitespace(&value);
  return value;
}

absl::Status WriteValue(const std::string& path, absl::string_view value) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_WRONLY));
  return WriteAll(fd, value, path);
}

absl::Status ReplaceFile(const std::string& path, absl::string_view contents,
                         Durability durability) {
  std::string temporary = path + ".tmp";
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(temporary, O_WRONLY | O_CREAT |
                                                        O_TRUNC | O_NOFOLLOW));
  absl::Cleanup remove_temporary = [&] { unlink(temporary.c_str()); };
  RETURN_IF_ERROR(WriteAll(fd, contents, temporary));
  if ((durability == Durability::kSurvivesPowerCut &&
       fdatasync(fd.get()) != 0) ||
      rename(temporary.c_str(), path.c_str()) != 0) {
    return ErrnoStatus(absl::StrCat("replace ", Printable(path)));
  }
  std::move(remove_temporary).Cancel();
  if (durability == Durability::kSurvivesKill) return absl::OkStatus();
  // The rename is a change to the folder.
  ASSIGN_OR_RETURN(const UniqueFd folder,
                   OpenFile(std::filesystem::absolute(path).parent_path(),
                            O_RDONLY | O_DIRECTORY));
  return fdatasync(folder.get()) == 0
             ? absl::OkStatus()
             : ErrnoStatus(absl::StrCat("sync ", Printable(path)));
}

absl::Status RemoveFile(const std::string& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return absl::OkStatus();
  return ErrnoStatus(absl::StrCat("remove ", Printable(path)));
}

absl::Status MakeDirectories(const std::string& path, mode_t mode) {
  const std::string action = absl::StrCat("make the folder ", Printable(path));
  std::error_code error;
  const std::filesystem::path folder =
      std::filesystem::absolute(path + "/", error).parent_path();
  if (std::filesystem::is_directory(folder, error)) return absl::OkStatus();
  std::filesystem::create_directories(folder.parent_path(), error);
  if (error) return ErrnoStatus(action, error.value());
  // Only a mode that is open to others can need chmod, which the root process
  // gives up.
  if (mkdir(folder.c_str(), mode) == 0
          ? (mode & 077) == 0 || chmod(folder.c_str(), mode) == 0
          : errno == EEXIST && std::filesystem::is_directory(folder, error))
    return absl::OkStatus();
  return ErrnoStatus(action);
}

absl::StatusOr<std::vector<std::string>> ReadDirectory(
    const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end;
       entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  RETURN_IF_ERROR(
      ErrnoStatus(absl::StrCat("list ", Printable(path)), error.value()));
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> ListDirectory(const std::string& path) {
  return ReadDirectory(path).value_or(std::vector<std::string>());
}

absl::StatusOr<UniqueFd> LockDirectory(const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_RDONLY | O_DIRECTORY));
  if (flock(fd.get(), LOCK_EX | LOCK_NB) == 0) return fd;
  if (errno != EWOULDBLOCK)
    return ErrnoStatus(absl::StrCat("lock ", Printable(path)));
  return absl::FailedPreconditionError(
      absl::StrCat("another instance is using ", Printable(path)));
}

}  // namespace drawbridge

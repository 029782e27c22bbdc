#include "privileged-helper/host/policy_text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "proto/child_calls.pb.h"

namespace drawbridge {

absl::StatusOr<v1::SettingsFile> ReadPolicyText(const std::string& path,
                                                bool* is_hidden) {
  const absl::StatusOr<UniqueFd> opened = OpenFile(path, O_RDONLY);
  // Landlock has no say in access, which goes by the file's mode alone.
  if (is_hidden != nullptr)
    *is_hidden = absl::IsPermissionDenied(opened.status()) &&
                 access(path.c_str(), R_OK) == 0;
  RETURN_IF_ERROR(opened.status());
  ASSIGN_OR_RETURN(const std::string text,
                   ReadToEnd(opened->get(), path, kMaxFileSize));
  struct stat file = {};
  if (fstat(opened->get(), &file) != 0 ||
      (file.st_uid != 0 && file.st_uid != geteuid()) ||
      (file.st_mode & S_IWOTH) != 0 ||
      (file.st_gid != 0 && file.st_gid != getegid() &&
       (file.st_mode & S_IWGRP) != 0)) {
    return absl::PermissionDeniedError(
        absl::StrCat(Printable(path),
                     ": must belong to root, and be writable by nobody else"));
  }
  v1::SettingsFile policy;
  policy.set_path(path);
  policy.set_text(text);
  return policy;
}

}  // namespace drawbridge

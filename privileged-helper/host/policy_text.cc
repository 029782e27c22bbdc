#include "privileged-helper/host/policy_text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "proto/child_calls.pb.h"

namespace drawbridge {
namespace {

constexpr int kMaxDropIns = 256;

absl::StatusOr<UniqueFd> Open(const std::string& path, bool* is_hidden) {
  absl::StatusOr<UniqueFd> opened = OpenFile(path, O_RDONLY);
  // Landlock has no say in access, which goes by the file's mode alone.
  if (is_hidden != nullptr)
    *is_hidden = absl::IsPermissionDenied(opened.status()) &&
                 access(path.c_str(), R_OK) == 0;
  return opened;
}

absl::Status CheckIsRoots(const UniqueFd& opened, const std::string& path) {
  struct stat file = {};
  if (fstat(opened.get(), &file) != 0 ||
      (file.st_uid != 0 && file.st_uid != geteuid()) ||
      (file.st_mode & S_IWOTH) != 0 ||
      (file.st_gid != 0 && file.st_gid != getegid() &&
       (file.st_mode & S_IWGRP) != 0)) {
    return absl::PermissionDeniedError(
        absl::StrCat(Printable(path),
                     ": must belong to root, and be writable by nobody else"));
  }
  return absl::OkStatus();
}

absl::Status AddFile(const std::string& path, bool* is_hidden,
                     v1::PolicyFiles* files) {
  ASSIGN_OR_RETURN(const UniqueFd opened, Open(path, is_hidden));
  v1::SettingsFile* file = files->add_files();
  file->set_path(path);
  ASSIGN_OR_RETURN(*file->mutable_text(),
                   ReadToEnd(opened.get(), path, kMaxFileSize));
  return CheckIsRoots(opened, path);
}

}  // namespace

absl::StatusOr<v1::PolicyFiles> ReadPolicyText(const std::string& path,
                                               bool* is_hidden) {
  v1::PolicyFiles files;
  RETURN_IF_ERROR(AddFile(path, is_hidden, &files));
  const std::string folder =
      std::filesystem::path(path).replace_extension(".d");
  const absl::StatusOr<UniqueFd> opened = Open(folder, is_hidden);
  if (absl::IsNotFound(opened.status())) return files;
  RETURN_IF_ERROR(opened.status());
  RETURN_IF_ERROR(CheckIsRoots(*opened, folder));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ReadDirectory(folder));
  for (const std::string& name : names) {
    // Editors and package managers leave files of other names.
    if (name.starts_with('.') ||
        !(name.ends_with(".yaml") || name.ends_with(".yml")))
      continue;
    if (files.files_size() > kMaxDropIns)
      return absl::InvalidArgumentError(absl::StrCat(
          Printable(folder), " has more than ", kMaxDropIns, " files"));
    RETURN_IF_ERROR(
        AddFile(absl::StrCat(folder, "/", name), is_hidden, &files));
  }
  return files;
}

}  // namespace drawbridge

#include "privileged-helper/restore/link_sysctls.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/files.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

std::string SysctlPath(const std::string& root, const std::string& link,
                       absl::string_view setting) {
  const size_t last = setting.rfind('/');
  return absl::StrCat(root, "/", setting.substr(0, last),
                      setting.find('/') == last ? "/conf/" : "/", link,
                      setting.substr(last));
}

}  // namespace

absl::Status ReadSysctls(const std::string& root, const std::string& link,
                         absl::FunctionRef<bool(const std::string&)> is_stale,
                         LinkSysctls* settings) {
  // A pod waits for this, and each step of a path in /proc/sys is slow. So a
  // folder is opened once, and a file takes one read.
  std::string group;
  absl::StatusOr<UniqueFd> folder;
  for (auto& [setting, value] : *settings) {
    if (!value.empty() && !is_stale(setting)) continue;
    const size_t name_start = setting.rfind('/') + 1;
    if (setting.substr(0, name_start) != group) {
      group = setting.substr(0, name_start);
      folder = OpenFile(SysctlPath(root, link, group), O_PATH);
    }
    RETURN_IF_ERROR(OnlyIfTransient(folder.status()));
    const UniqueFd file(folder.ok() ? openat(folder->get(),
                                             setting.c_str() + name_start,
                                             O_RDONLY | O_CLOEXEC)
                                    : -1);
    if (folder.ok() && !file.valid())
      RETURN_IF_ERROR(OnlyIfTransient(ErrnoStatus("open " + setting)));
    std::array<char, 128> text;
    const ssize_t size = read(file.get(), text.data(), text.size());
    value = std::string(absl::StripAsciiWhitespace(
        absl::string_view(text.data(), std::max<ssize_t>(size, 0))));
  }
  return absl::OkStatus();
}

absl::Status ListSysctls(const std::string& root, const std::string& link,
                         const std::string& group, LinkSysctls* settings) {
  // Coarser views of settings that have a second file.
  constexpr std::array kRounded = {"base_reachable_time", "retrans_time",
                                   "unres_qlen"};
  const absl::StatusOr<std::vector<std::string>> names =
      ReadDirectory(SysctlPath(root, link, group));
  if (!names.ok()) return OnlyIfTransient(names.status());
  for (const std::string& name : *names) {
    if (std::ranges::count(kRounded, name) == 0)
      settings->emplace(group + name, "");
  }
  return absl::OkStatus();
}

void RestoreSysctls(const std::string& root, const std::string& link,
                    const v1::LinkSnapshot& snapshot, Failures* failures) {
  // One setting can need or change another, as stable_secret does
  // addr_gen_mode.
  for (const bool is_last_pass : {false, true}) {
    bool has_written = false;
    for (const auto& [setting, value] : snapshot.sysctls()) {
      const std::string path = SysctlPath(root, link, setting);
      if (value.empty() || ReadValue(path) == value) continue;
      has_written = true;
      const absl::Status status = WriteValue(path, value);
      if (is_last_pass) failures->Add(status);
    }
    if (!has_written) return;
  }
}

}  // namespace drawbridge

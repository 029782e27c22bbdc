#include "privileged-helper/restore/link_sysctls.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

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

// `setting` is such as "ipv4/rp_filter" or "ipv4/neigh/app_solicit".
std::string SysctlPath(const std::string& root, const std::string& link,
                       absl::string_view setting) {
  const size_t last = setting.rfind('/');
  return absl::StrCat(root, "/", setting.substr(0, last),
                      setting.find('/') == last ? "/conf/" : "/", link,
                      setting.substr(last));
}

}  // namespace

// A link has over a hundred, and a pod waits for them, so each takes three
// calls.
absl::Status SnapshotSysctls(const std::string& root, const std::string& link,
                             v1::LinkSnapshot* snapshot) {
  // Coarser views of settings that have a second file.
  constexpr std::array kRounded = {"base_reachable_time", "retrans_time",
                                   "unres_qlen"};
  for (const std::string group :
       {"ipv4/", "ipv6/", "ipv4/neigh/", "ipv6/neigh/", "mpls/"}) {
    const std::string path = SysctlPath(root, link, group);
    const absl::StatusOr<UniqueFd> folder = OpenFile(path, O_PATH);
    RETURN_IF_ERROR(TransientError(folder.status()));
    if (!folder.ok()) continue;
    for (const std::string& name : ListDirectory(path)) {
      if (std::ranges::count(kRounded, name) > 0) continue;
      const UniqueFd file(
          openat(folder->get(), name.c_str(), O_RDONLY | O_CLOEXEC));
      std::array<char, 128> value;
      const ssize_t size = read(file.get(), value.data(), value.size());
      (*snapshot->mutable_sysctls())[group + name] =
          std::string(absl::StripAsciiWhitespace(
              absl::string_view(value.data(), std::max<ssize_t>(size, 0))));
    }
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

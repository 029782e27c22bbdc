#include "settings/account_lookups.h"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"

namespace drawbridge {
namespace {

// Calls one of getpwnam_r's kind, and returns what `read` makes of the entry.
template <typename Key, typename Entry, typename Read>
auto Ask(int (*look_up)(Key, Entry*, char*, size_t, Entry**), Key key,
         const Read& read) -> absl::StatusOr<decltype(read(Entry()))> {
  // A group's entry lists all its members, and a directory's groups are large.
  constexpr size_t kSize = size_t{16} << 20;
  const auto buffer =
      std::make_unique_for_overwrite<char[]>(kSize);  // NOLINT(*-c-arrays)
  Entry entry{};
  Entry* found = nullptr;
  const int error = look_up(key, &entry, buffer.get(), kSize, &found);
  if (found != nullptr) return read(entry);
  return error == 0 ? absl::NotFoundError("no such account")
                    : absl::ErrnoToStatus(error, "the account directory");
}

}  // namespace

absl::StatusOr<uint32_t> LookUpUser(const std::string& name) {
  if (uint32_t id = 0; absl::SimpleAtoi(name, &id)) return id;
  return Ask(getpwnam_r, name.c_str(),
             [](const passwd& user) { return user.pw_uid; });
}

absl::StatusOr<uint32_t> LookUpGroup(const std::string& name) {
  if (uint32_t id = 0; absl::SimpleAtoi(name, &id)) return id;
  return Ask(getgrnam_r, name.c_str(),
             [](const group& one) { return one.gr_gid; });
}

absl::StatusOr<std::set<gid_t>> LookUpGroupsOf(uid_t uid) {
  return Ask(getpwuid_r, uid, [](const passwd& user) {
    int count = 65536;  // NGROUPS_MAX
    std::vector<gid_t> groups(count);
    groups.resize(std::max(
        0, getgrouplist(user.pw_name, user.pw_gid, groups.data(), &count)));
    return std::set<gid_t>(groups.begin(), groups.end());
  });
}

bool CanNameGroup(gid_t gid) {
  return Ask(getgrgid_r, gid, [](const group&) { return true; }).ok();
}

}  // namespace drawbridge

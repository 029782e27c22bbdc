#include "batch/hooks/account.h"

#include <grp.h>
#include <pwd.h>

#include <climits>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "base/text.h"

namespace drawbridge {
namespace {

template <typename Key>
std::optional<Account> LookUp(int (*look_up)(Key, passwd*, char*, size_t,
                                             passwd**),
                              Key key) {
  std::vector<char> buffer(16384);
  passwd entry{};
  passwd* found = nullptr;
  if (look_up(key, &entry, buffer.data(), buffer.size(), &found) != 0 ||
      found == nullptr)
    return std::nullopt;
  return Account{entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir,
                 entry.pw_shell};
}

}  // namespace

std::optional<Account> FindAccount(uid_t uid) {
  return LookUp(getpwuid_r, uid);
}

absl::StatusOr<uid_t> ParseUser(const std::string& user) {
  // To the kernel, the highest number means "leave it unchanged".
  if (uid_t uid = 0;
      absl::SimpleAtoi(user, &uid) && uid != std::numeric_limits<uid_t>::max())
    return uid;
  if (const std::optional<Account> account = LookUp(getpwnam_r, user.c_str()))
    return account->uid;
  return absl::NotFoundError("this machine does not know the user " +
                             Quoted(user));
}

std::vector<gid_t> GroupsOf(const Account& account) {
  int count = NGROUPS_MAX;
  std::vector<gid_t> groups(count);
  const bool fits = getgrouplist(account.name.c_str(), account.gid,
                                 groups.data(), &count) >= 0;
  if (fits) groups.resize(count);
  return groups;
}

}  // namespace drawbridge

#ifndef DRAWBRIDGE_BATCH_HOOKS_ACCOUNT_H_
#define DRAWBRIDGE_BATCH_HOOKS_ACCOUNT_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace drawbridge {

struct Account {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home;
  std::string shell;
};

std::optional<Account> FindAccount(uid_t uid);

// `user` is a name, or a number, which needs no account.
absl::StatusOr<uid_t> ParseUser(const std::string& user);

std::vector<gid_t> GroupsOf(const Account& account);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_HOOKS_ACCOUNT_H_

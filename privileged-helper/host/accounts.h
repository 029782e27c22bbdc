#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_ACCOUNTS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_ACCOUNTS_H_

#include <sys/types.h>

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "absl/time/time.h"

namespace drawbridge {

// Words of a policy's `users` and `groups`: names or numbers.
struct AccountNames {
  std::set<std::string> users;
  std::set<std::string> groups;
};

// Remembers what the account database has said, and asks it only on threads
// that nobody has to wait for. While it fails, its last answers hold. Safe from
// any thread.
class Accounts {
 public:
  // `on_change` is called when an answer is new, but never after the
  // destructor.
  explicit Accounts(std::function<void()> on_change);
  ~Accounts();

  // Those of a new policy. Everything is asked again.
  void SetNames(const AccountNames& names);

  // Starts to ask what is unknown of `uid`, or some seconds old. Strangers, who
  // can have thousands of uids, share an allowance for that.
  void Refresh(uid_t uid, bool is_stranger);

  // Waits for what is being asked of `uid`, until it has taken `patience`.
  void Await(uid_t uid, absl::Duration patience) const;
  bool IsAsking(uid_t uid) const;

  // The policy's words that mean this user, by the last answers.
  AccountNames NamesOf(uid_t uid) const;

 private:
  struct State;
  // Shared with the threads that ask.
  std::shared_ptr<State> state_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_ACCOUNTS_H_

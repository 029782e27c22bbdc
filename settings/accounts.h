#ifndef DRAWBRIDGE_SETTINGS_ACCOUNTS_H_
#define DRAWBRIDGE_SETTINGS_ACCOUNTS_H_

#include <sys/types.h>

#include <functional>
#include <memory>

#include "proto/child_calls.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Caches the account database's answers, and asks it only on threads that
// nobody has to wait for. While the database fails, its last answers hold. Safe
// from any thread.
class Accounts {
 public:
  // `on_change` is called when a look-up has ended, but never after the
  // destructor.
  explicit Accounts(std::function<void()> on_change);
  ~Accounts();

  // Takes the users and groups of a new policy. Everything is asked again.
  void SetPolicy(const v1::HostPolicy& policy);

  // Starts to look up what is unknown of `uid`, or some seconds old, and
  // returns whether it started anything. Strangers, who can have thousands of
  // uids, share an allowance for that.
  bool Refresh(uid_t uid, bool is_stranger);

  v1::Members Members() const;

 private:
  struct State;
  // Shared with the threads that ask.
  std::shared_ptr<State> state_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_ACCOUNTS_H_

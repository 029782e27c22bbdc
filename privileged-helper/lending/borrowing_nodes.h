#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_BORROWING_NODES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_BORROWING_NODES_H_

#include <sys/types.h>

#include <list>
#include <optional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "base/unique_fd.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Who is asking, as the kernel tells it.
struct Caller {
  uid_t uid;
  // 0 if unknown.
  pid_t pid;
  const NetNamespace* origin;
};

// Knows the nodes that borrow, and when they die, without keeping anything of
// theirs alive. A node has died when its network namespace has ended, or its
// first process: a socket that cannot say goodbye keeps the namespace for
// minutes. Safe from any thread.
class BorrowingNodes {
 public:
  // Rings `alarm` when a node's first process ends.
  explicit BorrowingNodes(SweepTimer* timer) : timer_(timer) {}

  // Takes the caller's namespace for that of the node `name`. Nothing if it is
  // our own, or the user has too many.
  std::optional<v1::NodeIdentity> Meet(const Caller& caller,
                                       const std::string& name);

  // For one that the journal knows.
  void Remember(uid_t uid, const std::string& name,
                const v1::NodeIdentity& node);

  // The node that the caller speaks for, also from one of its pods: the one
  // that its process was met in, or else its user's only one of that name.
  std::optional<v1::NodeIdentity> Of(const Caller& caller,
                                     const std::string& name) const;

  // As of the last ForgetTheDead.
  bool Lives(const v1::NodeIdentity& node) const;
  bool HasNamespace(int namespace_id) const;

  void ForgetTheDead(NetlinkSocket* socket);

 private:
  struct Node {
    uid_t uid = 0;
    std::string name;
    v1::NodeIdentity identity;
    // The process that it was last met by.
    pid_t helper_pid = 0;
    UniqueFd init;
  };

  Node* Add(uid_t uid, const std::string& name,
            const v1::NodeIdentity& identity)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  SweepTimer* timer_;
  mutable absl::Mutex mutex_;
  std::list<Node> nodes_ ABSL_GUARDED_BY(mutex_);
};

bool IsSameNode(const v1::NodeIdentity& a, const v1::NodeIdentity& b);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_BORROWING_NODES_H_

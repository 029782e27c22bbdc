#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_BORROWING_NODES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_BORROWING_NODES_H_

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

// The other end of a connection, as the kernel tells it.
struct Peer {
  uid_t uid = 0;
  // The peer's process; 0 if unknown.
  pid_t pid = 0;
  // The network namespace in which the connection was made.
  NetNamespace origin;
};

// Tracks the borrowing nodes and their deaths, without keeping anything of
// theirs alive. A node has died when its network namespace or its first process
// has ended: an unclosed connection can keep the namespace for minutes. Safe
// from any thread.
class BorrowingNodes {
 public:
  // Schedules a sweep on `timer` when a node's first process ends.
  explicit BorrowingNodes(SweepTimer* timer) : timer_(timer) {}

  // Records the caller's namespace as that of the node `name`. Nullopt if the
  // namespace is our own, or the user has too many nodes.
  std::optional<v1::NodeIdentity> Register(const Peer& caller,
                                           const std::string& name);

  // Adds a node that the journal knows from before a restart.
  void Remember(uid_t uid, const std::string& name,
                const v1::NodeIdentity& node);

  // The node that the caller speaks for, also from one of its pods: the node
  // that the caller's process registered, or else the user's only node of that
  // name.
  std::optional<v1::NodeIdentity> Of(const Peer& caller,
                                     const std::string& name) const;

  // Whether the node was alive at the last ForgetDead.
  bool Lives(const v1::NodeIdentity& node) const;
  bool HasNamespace(int namespace_id) const;

  void ForgetDead(NetlinkSocket* socket);

 private:
  struct Node {
    uid_t uid = 0;
    std::string name;
    v1::NodeIdentity identity;
    // The process that last registered the node.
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

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_BORROWING_NODES_H_

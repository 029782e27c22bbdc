#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_HELD_NAMESPACES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_HELD_NAMESPACES_H_

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "base/unique_fd.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/host/service_manager.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// Keeps a borrower's namespace open while a lease has a device in it. If the
// namespace ended, a virtual link would die and nothing could be fetched. Safe
// from any thread.
class HeldNamespaces {
 public:
  // The prefix of the names under which systemd stores these descriptors.
  static constexpr char kStoredPrefix[] = "netns-";

  // `manager` may be null.
  explicit HeldNamespaces(const ServiceManager* manager) : manager_(manager) {}

  // At start-up: keeps the `stored` namespaces that `leases` need.
  void Adopt(std::map<std::string, UniqueFd> stored,
             const std::vector<v1::Lease>& leases);

  absl::Status Hold(const std::string& lease_id, const NetNamespace& borrower);
  void Release(const v1::Lease& lease);
  // Lets go of the namespace, whichever leases hold it.
  void Release(uint64_t inode);

  // The borrower's namespace; null unless it is held for this lease.
  std::shared_ptr<const NetNamespace> Find(const v1::Lease& lease) const;

 private:
  struct Held {
    std::shared_ptr<const NetNamespace> open;
    std::set<std::string> lease_ids;
  };

  void Close(uint64_t inode) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ServiceManager* manager_;
  mutable absl::Mutex mutex_;
  // By the namespace's inode.
  std::map<uint64_t, Held> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_HELD_NAMESPACES_H_

#ifndef DRAWBRIDGE_INVENTORY_NETLINK_NET_NAMESPACE_H_
#define DRAWBRIDGE_INVENTORY_NETLINK_NET_NAMESPACE_H_

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>

#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {

// An open network namespace, which stays alive as long as this object does.
class NetNamespace {
 public:
  // NotFound also where the path is not a network namespace (any more).
  static absl::StatusOr<NetNamespace> Open(const std::string& path);

  // Takes over a namespace's descriptor. NotFound for any other descriptor.
  static absl::StatusOr<NetNamespace> Adopt(UniqueFd fd);

  // The namespace in which the other end of an accepted connection was made.
  static absl::StatusOr<NetNamespace> OfPeer(const UniqueFd& connection);

  absl::StatusOr<NetNamespace> Duplicate() const;

  int fd() const { return fd_.get(); }
  uint64_t inode() const { return inode_; }

  // Whether this process lives in the namespace.
  bool IsOurs() const;

  // The uid that made the topmost user namespace between ours and this network
  // namespace. Fails if there is none, as for a namespace that real root made.
  absl::StatusOr<uid_t> Owner() const;

  // Calls `work` with the calling thread inside the namespace. A socket that
  // `work` opens, or a process that it starts, belongs there.
  template <typename Work>
  std::invoke_result_t<Work> Inside(const Work& work) const {
    ASSIGN_OR_RETURN(const NetNamespace home, Enter());
    const absl::Cleanup leave = [&] { home.ReturnOrDie(); };
    return work();
  }

  absl::StatusOr<NetlinkSocket> OpenNetlink(
      int protocol = NETLINK_ROUTE) const {
    return Inside([protocol] { return NetlinkSocket::Open(protocol); });
  }

 private:
  explicit NetNamespace(UniqueFd fd);

  // Returns the namespace that the calling thread has left.
  absl::StatusOr<NetNamespace> Enter() const;
  void ReturnOrDie() const;

  UniqueFd fd_;
  uint64_t inode_;
};

// The calling thread's. /proc/self would follow the main thread into Inside.
inline constexpr char kOwnNetNamespace[] = "/proc/thread-self/ns/net";

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NETLINK_NET_NAMESPACE_H_

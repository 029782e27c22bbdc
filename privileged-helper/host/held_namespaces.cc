#include "privileged-helper/host/held_namespaces.h"

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "inventory/netlink/net_namespace.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

void HeldNamespaces::Adopt(std::map<std::string, UniqueFd> stored,
                           const std::vector<v1::Lease>& leases) {
  absl::MutexLock lock(&mutex_);
  for (auto& [name, fd] : stored) {
    absl::StatusOr<NetNamespace> open = NetNamespace::Adopt(std::move(fd));
    if (!open.ok()) continue;
    const uint64_t inode = open->inode();
    Held& held =
        held_[inode] = {std::make_shared<NetNamespace>(*std::move(open))};
    for (const v1::Lease& lease : leases) {
      if (lease.namespace_inode() == inode &&
          lease.state() != v1::Lease::RESERVED)
        held.lease_ids.insert(lease.id());
    }
    if (held.lease_ids.empty()) Close(inode);
  }
}

absl::Status HeldNamespaces::Hold(const std::string& lease_id,
                                  const NetNamespace& borrower) {
  absl::MutexLock lock(&mutex_);
  if (!held_.contains(borrower.inode())) {
    ASSIGN_OR_RETURN(NetNamespace open, borrower.Duplicate());
    if (manager_ != nullptr)
      manager_->Store(absl::StrCat(kStoredPrefix, open.inode()), open.fd());
    held_[borrower.inode()].open =
        std::make_shared<NetNamespace>(std::move(open));
  }
  held_[borrower.inode()].lease_ids.insert(lease_id);
  return absl::OkStatus();
}

void HeldNamespaces::Release(const v1::Lease& lease) {
  absl::MutexLock lock(&mutex_);
  auto found = held_.find(lease.namespace_inode());
  if (found == held_.end()) return;
  found->second.lease_ids.erase(lease.id());
  if (found->second.lease_ids.empty()) Close(found->first);
}

void HeldNamespaces::Release(uint64_t inode) {
  absl::MutexLock lock(&mutex_);
  if (held_.contains(inode)) Close(inode);
}

void HeldNamespaces::Close(uint64_t inode) {
  if (manager_ != nullptr)
    manager_->Discard(absl::StrCat(kStoredPrefix, inode));
  held_.erase(inode);
}

std::shared_ptr<const NetNamespace> HeldNamespaces::Find(
    const v1::Lease& lease) const {
  absl::MutexLock lock(&mutex_);
  auto found = held_.find(lease.namespace_inode());
  return found != held_.end() && found->second.lease_ids.contains(lease.id())
             ? found->second.open
             : nullptr;
}

}  // namespace drawbridge

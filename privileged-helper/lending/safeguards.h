#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_SAFEGUARDS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_SAFEGUARDS_H_

#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
namespace drawbridge {

// What the root process adds to lending, because its borrowers are other users:
// they can die, hide a link, or leave something on it. The node's helper lends
// only to itself, and uses this class as it is. The caller holds the record's
// lock.
class Safeguards {
 public:
  enum class ResetProgress { kNone, kRunning, kJustEnded };

  virtual ~Safeguards() = default;

  // Keeps the borrower's namespace open until the lease lets go of it.
  virtual absl::Status HoldNamespace(const v1::LeaseRecord& /*record*/,
                                     const NetNamespace& /*borrower*/) {
    return absl::OkStatus();
  }
  virtual void ReleaseNamespace(const v1::Lease& /*lease*/) {}
  // The borrower's namespace; null unless it is held for this lease.
  virtual std::shared_ptr<const NetNamespace> HeldNamespace(
      const v1::Lease& /*lease*/) const {
    return nullptr;
  }

  // A sweep begins with BeginSweep, and leaves each orphan, except
  // reservations, to SweepOrphans. An orphan is a lease that has outlived its
  // node, its job or its time. These methods need no lock.
  virtual void BeginSweep() {}
  // Null for a lease that is no orphan.
  virtual const char* WhyOrphaned(const v1::LeaseRecord& /*record*/) const {
    return nullptr;
  }
  bool IsOrphan(const v1::LeaseRecord& record) const {
    return WhyOrphaned(record) != nullptr;
  }
  virtual void SweepOrphans() {}

  // Keeps a lease whose loan has ended. After a crash, it can come twice.
  virtual void ArchiveLoan(const v1::Lease& /*lease*/) {}

  // Notes in the record what the device's PCI function is to be restored to.
  // Returns the settings that a virtual function is to have while it is lent.
  virtual absl::StatusOr<std::optional<v1::VfState>> PrepareFunction(
      NetlinkSocket* /*socket*/, v1::LeaseRecord* /*record*/) {
    return std::nullopt;
  }
  virtual absl::Status SetFunction(NetlinkSocket* /*socket*/,
                                   const v1::VfState& /*state*/) {
    return absl::OkStatus();
  }

  // Starts the reset owed to a link that is no longer with its borrower. False
  // if there is nothing to reset yet.
  virtual absl::StatusOr<bool> StartOwedReset(v1::LeaseRecord* /*record*/,
                                              bool /*is_home*/) {
    return false;
  }
  // Reports how far the record's reset is. Fails if the reset has failed.
  virtual absl::StatusOr<ResetProgress> FollowReset(
      v1::LeaseRecord* /*record*/) {
    return ResetProgress::kNone;
  }

  // Makes a tunnel, or an untrusted borrower's VLAN child; see anchors.h.
  virtual absl::Status MakeAnchoredChild(NetlinkSocket* /*socket*/,
                                         const v1::LeaseRecord& /*record*/,
                                         const NetNamespace& /*target*/) {
    return absl::UnimplementedError("only the host helper has anchors");
  }
  virtual absl::StatusOr<std::optional<int>> AnchorOf(
      NetlinkSocket* /*socket*/, const v1::Lease& /*lease*/) {
    return std::nullopt;
  }
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_SAFEGUARDS_H_

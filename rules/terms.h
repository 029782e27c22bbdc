#ifndef DRAWBRIDGE_RULES_TERMS_H_
#define DRAWBRIDGE_RULES_TERMS_H_

#include <string>

#include "absl/time/time.h"
#include "proto/device.pb.h"

namespace drawbridge {

// How a borrower may have a device.
struct Terms {
  // If false, a PCI function is reset on return, a link keeps its eBPF
  // programs, and the VLAN link of a child stays on the host.
  bool is_trusted = true;
  // Why the link, or the RDMA device, is not lent; empty if it is.
  std::string why_link_cannot_move;
  std::string why_rdma_cannot_move;
  absl::Duration max_lease_time = absl::InfiniteDuration();
  bool requires_job = false;
  // The batch job that the lease is to end with, if any.
  std::string job;
  bool job_is_assumed = false;

  // The device as that borrower sees it.
  v1::NetDevice Apply(v1::NetDevice device) const {
    if (!why_link_cannot_move.empty())
      device.set_why_link_cannot_move(why_link_cannot_move);
    if (!why_rdma_cannot_move.empty())
      device.mutable_rdma()->set_unusable(why_rdma_cannot_move);
    return device;
  }
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_TERMS_H_

#ifndef DRAWBRIDGE_RULES_LEASE_STATES_H_
#define DRAWBRIDGE_RULES_LEASE_STATES_H_

#include "absl/time/time.h"
#include "proto/host_helper.pb.h"
namespace drawbridge {

// How long a call waits for a device that is on its way home: half of what a
// node's helper waits for the answer.
inline constexpr absl::Duration kReturnPatience = absl::Seconds(10);

// Whether the device has left its borrower, and should be back in a moment.
inline bool IsComingHome(const v1::Lease& lease) {
  return lease.problem().empty() && (lease.state() == v1::Lease::RESETTING ||
                                     lease.state() == v1::Lease::RETURNING);
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_LEASE_STATES_H_

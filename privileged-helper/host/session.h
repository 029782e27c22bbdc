#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SESSION_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SESSION_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "base/change_signal.h"
#include "base/rate_limit.h"
#include "inventory/device_inventory.h"
#include "privileged-helper/host/batch_jobs.h"
#include "privileged-helper/host/borrowing_nodes.h"
#include "privileged-helper/host/host_lender.h"
#include "privileged-helper/host/seats.h"
#include "proto/device.pb.h"
#include "rules/policy.h"
namespace drawbridge {

// What all connections share.
struct HostState {
  HostLender* lender;
  DeviceInventory* inventory;
  // A user's rules. With `is_fresh`, waits a moment for the account directory.
  std::function<Policy(uid_t uid, bool is_fresh)> policy_for;
  // Notified of changes to devices, leases and the policy.
  ChangeSignal* changes;
  Seats* seats;
  BatchJobs* jobs;
};

// What all of one user's connections share.
struct UserState {
  // Limits connections and calls together. A pod's whole life takes eight for
  // each link.
  RateLimit work{500, 4000};
  RateLimit log_lines{5, 100};
  // Limits leases that end in a reset, which keeps the kernel's RTNL lock busy.
  RateLimit resets{1, 64};
  // The devices as the user sees them, worked out once for each change.
  absl::Mutex view_mutex;
  uint64_t view_changes ABSL_GUARDED_BY(view_mutex) = 0;
  v1::NetDeviceList view ABSL_GUARDED_BY(view_mutex);
};

// One of a user's connections. Who is calling, and from which namespace, is
// fixed here and read from no request.
struct Session {
  const HostState* host;
  Peer peer;
  UserState* user;
  // Null until a node watches on this connection.
  std::shared_ptr<const uint32_t> seat;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SESSION_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_POOL_ADDRESSES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_POOL_ADDRESSES_H_

#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/change_signal.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/metrics/metrics.h"
#include "unprivileged-agent/net/address_book.h"
#include "unprivileged-agent/net/address_leases.h"
#include "unprivileged-agent/net/address_range.h"

namespace drawbridge {

// Gives grants their addresses from the node configuration's pools, and keeps
// the records in step with the grants. Safe from any thread.
class PoolAddresses {
 public:
  PoolAddresses(v1::NetConfig config, const HelperClient* helper,
                ApiClient* api, const std::string& name_space,
                const std::string& node_name);

  // For a new grant. `devices` has each of its devices.
  absl::Status Assign(const Allocation& allocation,
                      const v1::NetDeviceList& devices,
                      const v1::GrantList& grants, v1::GrantRequest* request);

  // For the repeat of `existing`: the same addresses, but for one that was
  // found in use.
  absl::Status Repeat(const Allocation& allocation,
                      const v1::GrantStatus& existing,
                      const v1::GrantList& grants, v1::GrantRequest* request);

  void OnGrants() { changes_.Notify(); }
  bool Holds(const std::string& claim_uid) const {
    return !book_.OfClaim(claim_uid).empty();
  }
  void Free(const std::string& claim_uid);

  // Sets nothing until the records have been read.
  void UpdateMetrics(Metrics* metrics) const;

 private:
  std::vector<AddressRange> RangesOf(const v1::NetDevice& device,
                                     int family) const;
  // Fills in whom the wants' addresses are kept for, if any pool is sticky.
  absl::Status AddStickyKeys(const Allocation& allocation,
                             std::vector<AddressBook::Want>* wants) const;
  absl::StatusOr<std::vector<AddressBook::Holding>> Holdings() const;
  void Keep(const std::stop_token& stop);

  const v1::NetConfig config_;
  const HelperClient* helper_;
  ApiClient* api_;
  AddressLeases leases_;
  AddressBook book_;
  ChangeSignal changes_;
  // These run only where there are pools.
  std::jthread watcher_;
  std::jthread keeper_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_POOL_ADDRESSES_H_

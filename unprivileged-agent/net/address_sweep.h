#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_ADDRESS_SWEEP_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_ADDRESS_SWEEP_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/net/address_leases.h"

namespace drawbridge {

// Whether the ResourceClaim has a device of that node.
bool HasDeviceOn(const Json& claim, const std::string& node);

// Frees the addresses of claims that have ended on a node that cannot say so.
// Its pod may outlive a claim, so the record is first marked as doubted, and a
// node that still uses the address takes the mark off. For one thread.
class AddressSweep {
 public:
  static constexpr absl::Duration kTimeToObject = absl::Seconds(20);

  AddressSweep(ApiClient* api, AddressLeases* leases,
               absl::Duration time_to_object = kTimeToObject)
      : api_(api), leases_(leases), time_to_object_(time_to_object) {}

  // Takes each of `suspects` a step further, if that is due and the API server
  // confirms that its claim has ended.
  absl::Status Step(const std::vector<AddressLease>& suspects);

 private:
  absl::Status StepOne(const AddressLease& lease);

  struct Sighting {
    std::string version;
    absl::Time due;
  };

  ApiClient* api_;
  AddressLeases* leases_;
  const absl::Duration time_to_object_;
  // By the record's uid.
  std::map<std::string, Sighting> sightings_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_ADDRESS_SWEEP_H_

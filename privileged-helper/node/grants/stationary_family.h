#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_STATIONARY_FAMILY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_STATIONARY_FAMILY_H_

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/change_signal.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// A kind of device that stays where it is, so that its grants need no sandbox
// and no lease. Safe from any thread.
class StationaryFamily {
 public:
  virtual ~StationaryFamily() = default;

  // Adds what is on offer, and what is granted whether or not it is there now.
  virtual void List(v1::Inventory* inventory) const = 0;

  // The folders in which a change calls for a rescan.
  virtual std::vector<std::string> Folders() const { return {}; }

  // Looks at the machine again, and says whether anything has changed.
  virtual bool Rescan() = 0;

  // Each device of a new grant, or the reason to refuse it. No other grant is
  // made until this one is recorded.
  virtual absl::StatusOr<std::vector<v1::Device>> Admit(
      const v1::GrantRequest& request) = 0;

  // What a container would get now of the grant's device number `index`.
  virtual absl::StatusOr<v1::Attachment> LookUp(const v1::GrantRecord& record,
                                                int index) const = 0;

  // The vendor's own CDI device that goes with the attachment, or "".
  virtual absl::StatusOr<std::string> VendorCdiDevice(
      const v1::GrantRecord& /*record*/, int /*index*/) const {
    return "";
  }
};

using StationaryFamilies = std::map<v1::Family, StationaryFamily*>;

// Until stopped: rescans when device nodes change, and slowly otherwise.
void WatchStationaryFamilies(const StationaryFamilies& families,
                             ChangeSignal* changes,
                             const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_STATIONARY_FAMILY_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_FAMILY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_FAMILY_H_

#include <string>
#include <vector>

#include "base/problems.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// A kind of device, served under one driver name. Registration, slices, claims
// and status are common to all families. Safe from any thread.
class DeviceFamily {
 public:
  virtual ~DeviceFamily() = default;

  virtual v1::Family id() const = 0;
  virtual std::string driver_name() const = 0;

  // One offer, or one for each share; none if the device is another family's.
  virtual std::vector<Offer> Describe(const v1::Device& device) const = 0;

  // Reads one opaque configuration over `grant`. Later ones win, field by
  // field. Field paths start with `path`.
  virtual void ReadConfig(const Json& parameters, const std::string& path,
                          v1::DeviceGrant* grant, Problems* problems) const = 0;

  // Checks settings against this node's limits.
  virtual void CheckLimits(const v1::DeviceGrant& grant,
                           Problems* problems) const = 0;

  // The fields of a claim's status.devices entry that say what the pod has.
  virtual Json DeviceStatus(const v1::Attachment& attachment) const = 0;

  // Why the pod cannot use what it has; empty if it can.
  virtual std::string Trouble(const v1::Attachment& attachment) const = 0;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_FAMILY_H_

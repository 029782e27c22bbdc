#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_VISIBLE_DEVICES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_VISIBLE_DEVICES_H_

#include "privileged-helper/lending/lender.h"
#include "proto/device.pb.h"
#include "rules/policy.h"
namespace drawbridge {

// What a user is told of the host's devices: their own, and the free ones that
// their rules match. `in_a_job` has all of those rules.
v1::NetDeviceList VisibleDevices(const Lender& lender, const Policy& in_a_job,
                                 uid_t uid, bool has_job);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_VISIBLE_DEVICES_H_

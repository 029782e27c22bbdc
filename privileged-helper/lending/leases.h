#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_

#include <string>

#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// A lease as it starts, with an id of its own.
v1::Lease NewLease(uid_t uid, const v1::LeaseKey& key,
                   const v1::Device& device);

// "lab0 (uid 1000, lease 5f0c1a2b)", for the log.
std::string DescribeLease(const v1::Lease& lease);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_

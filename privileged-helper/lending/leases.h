#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

std::vector<v1::Lease> LeasesOf(const Journal<v1::LeaseRecord>& journal);

// One key, or none.
std::vector<std::string> KeysOfLease(const Journal<v1::LeaseRecord>& journal,
                                     const std::string& lease_id);

// The record's link in its borrower's namespace. InvalidArgument if that has
// died.
absl::StatusOr<v1::Link> GetLentLink(NetlinkSocket* socket,
                                     const v1::LeaseRecord& record);

// A lease as it starts, with an id of its own.
v1::Lease NewLease(uid_t uid, const v1::LeaseKey& key,
                   const v1::Device& device);

// "lab0 (uid 1000, lease 5f0c1a2b)", for the log.
std::string DescribeLease(const v1::Lease& lease);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_

// Finds this network namespace's devices. It only reads, and needs no root.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_SURVEY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_SURVEY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "base/sysfs.h"
#include "privileged-helper/discovery/survey_facts.h"
#include "privileged-helper/netlink/link_queries.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Every device, sorted by id. The link and the RDMA port at one place in sysfs
// are one device.
absl::StatusOr<std::vector<v1::Device>> SurveyDevices(
    const SurveyOptions& options);

// The same without reading the routes, of which there can be very many.
absl::StatusOr<std::vector<v1::Device>> SurveyDevices(
    const SurveyOptions& options, const RoutedLinks& routed);

// The same, with netlink's part given.
std::vector<v1::Device> DescribeDevices(const SurveyFacts& facts,
                                        const SurveyOptions& options);

// Whether a surveyed device has changed in a way that the kernel sends no event
// for: its virtual functions, its port's state, or the kernel's own use of it.
bool HasChangedSilently(const Sysfs& sysfs, const v1::Device& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_SURVEY_H_

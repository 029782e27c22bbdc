#ifndef DRAWBRIDGE_RULES_SELECTORS_H_
#define DRAWBRIDGE_RULES_SELECTORS_H_

#include "google/protobuf/repeated_ptr_field.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

using DeviceSelectors = google::protobuf::RepeatedPtrField<v1::DeviceSelector>;

// Whether one of the selectors matches the device in every field that it has.
bool AnySelectorMatches(const DeviceSelectors& selectors,
                        const v1::Device& device);

// Whether the section's `include` is empty, or matches.
bool IsIncluded(const v1::NetConfig& net, const v1::Device& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_SELECTORS_H_

#ifndef DRAWBRIDGE_RULES_SELECTORS_H_
#define DRAWBRIDGE_RULES_SELECTORS_H_

#include <string>

#include "google/protobuf/repeated_ptr_field.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

using DeviceSelectors = google::protobuf::RepeatedPtrField<v1::DeviceSelector>;

// What a selector's fields are matched against. Empty where a device lacks one.
struct SelectableFacts {
  std::string name;
  std::string rdma_device;
  std::string link_layer;
  std::string type;
  std::string pci_address;
  std::string pci_id;
  std::string driver;
};

// Whether a selector matches the device in every field that the selector sets.
bool AnySelectorMatches(const DeviceSelectors& selectors,
                        const SelectableFacts& facts);
bool AnySelectorMatches(const DeviceSelectors& selectors,
                        const v1::NetDevice& device);

// Whether the section's `include` is empty, or matches.
bool IsIncluded(const v1::NetConfig& net, const v1::NetDevice& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_SELECTORS_H_

// A device as a family describes it, and as a ResourceSlice must have it. This
// is the one place where names and values are made valid.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_OFFER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_OFFER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

inline constexpr size_t kMaxAttributes = 32;
inline constexpr size_t kMaxAttributeSize = 64;

// Three numbers, with no leading zeros.
struct SemanticVersion {
  std::string text;
};

// The first three numbers of "580.178.04" and the like, if it starts with one.
std::optional<SemanticVersion> ToSemanticVersion(absl::string_view text);

struct Attribute {
  // Without a domain, it gets the driver's.
  std::string name;
  // Lists need the feature gate DRAListTypeAttributes.
  std::variant<std::string, int64_t, bool, SemanticVersion,
               std::vector<int64_t>, std::vector<std::string>>
      value;
  // Dropped last when there are too many.
  bool essential = false;
};

// A device of the helper's, or one share of it.
struct DeviceRef {
  std::string id;
  // From 1; 0 for the whole device.
  uint32_t share = 0;
};

struct Offer {
  DeviceRef device;
  // What the family would like to call it. Any text will do.
  std::string name;
  // The most useful first.
  std::vector<Attribute> attributes;
  // Why it is unhealthy, which keeps new claims away; empty if it is not.
  std::string trouble;
  // Quantities, by names like those of attributes.
  std::map<std::string, std::string> capacity;
  // Further fields of the slice's entry, as they are.
  Json fields = Json::object();
};

// `name` if it is a DNS label; otherwise a label made from it and its hash.
std::string ValidDeviceName(absl::string_view name);

// Eight hex digits that depend on `text` alone, in every release.
std::string StableHash(absl::string_view text);

// The sorted items, joined by commas, as far as whole ones fit an attribute.
std::string JoinToFit(std::vector<std::string> items);

// The key of the taint that an offer with trouble has.
inline std::string UnhealthyTaint(const std::string& driver) {
  return driver + "/unhealthy";
}

// An entry of spec.devices that the API server accepts.
Json SliceDevice(const Offer& offer, const std::string& driver);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_OFFER_H_

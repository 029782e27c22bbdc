#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_CONFIGURATION_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_CONFIGURATION_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "rules/problems.h"
#include "unprivileged-agent/dev/udev_rule.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

inline constexpr char kDrawbridgeApi[] = "/apis/drawbridge.dra/v1alpha1";
inline constexpr char kDrawbridgeApiVersion[] = "drawbridge.dra/v1alpha1";
inline constexpr char kUdevHandler[] = "udev";
inline constexpr char kPathsHandler[] = "paths";

// So that a device's slots fit in one slice.
inline constexpr uint32_t kMaxCapacity = 128;

using Properties = std::map<std::string, std::string>;

// A DiscoveryConfiguration.
struct Configuration {
  std::string name;
  std::string handler;
  uint32_t capacity = 1;
  // As an external handler gets them.
  std::string details;
  Json::array_t discovery_properties;
  Properties extra_properties;
  Properties node_selector;

  // What the details mean to the built-in handlers.
  std::vector<UdevRule> udev_rules;
  bool groups_recursively = false;
  std::vector<std::string> paths;
  std::string permissions = "rw";

  bool is_built_in() const {
    return handler == kUdevHandler || handler == kPathsHandler;
  }
};

// With any problem, the result has no rule, and so matches nothing.
Configuration ReadConfiguration(const Json& object, Problems* problems);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_CONFIGURATION_H_

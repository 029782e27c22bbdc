// The rules for a discovered device. The agent applies them to tell the user;
// the helper applies them again because it does not trust the agent.

#ifndef DRAWBRIDGE_RULES_DEV_GRANT_H_
#define DRAWBRIDGE_RULES_DEV_GRANT_H_

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

inline constexpr int kMaxDevPaths = 64;
inline constexpr size_t kMaxDevGrantSize = 16384;

// Absolute and printable, with no ".", ".." or empty part.
bool IsPlainPath(const std::string& path);

// Whether a glob of `patterns` matches the plain `path`, or a folder above it.
// A wildcard does not match a slash.
bool IsAllowedNode(
    const google::protobuf::RepeatedPtrField<std::string>& patterns,
    const std::string& path);

bool IsPermissions(absl::string_view text);

// False for names that steer a driver, the runtime or the loader.
bool IsAllowedVariable(absl::string_view name);

// Checks everything except whether the grant's nodes are allowed and present.
absl::Status CheckDevGrant(const v1::DevGrant& grant,
                           const v1::DevConfig& config);

// Whether `a` and `b` count against one capacity. Only an external handler's
// devices of one configuration can have a node in common, such as a control
// node.
bool AreOneDevice(const v1::DevGrant& a, const v1::DevGrant& b);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_DEV_GRANT_H_

#include "rules/dev_grant.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

absl::Status CheckMount(const v1::DevGrant::Mount& mount,
                        const v1::DevConfig& config) {
  // Only the exact path: below it, a symbolic link could lead anywhere.
  auto allowed = std::ranges::find(config.allowed_mounts(), mount.host_path(),
                                   &v1::DevConfig::Mount::path);
  if (allowed == config.allowed_mounts().end())
    return absl::PermissionDeniedError(Quoted(mount.host_path()) +
                                       " is not in dev.allowedMounts");
  if (!mount.read_only() && !allowed->writable())
    return absl::PermissionDeniedError(Quoted(mount.host_path()) +
                                       " is not writable in dev.allowedMounts");
  return IsPlainPath(mount.container_path())
             ? absl::OkStatus()
             : absl::InvalidArgumentError(Quoted(mount.container_path()) +
                                          " is not a plain path");
}

}  // namespace

bool IsPlainPath(const std::string& path) {
  return path.starts_with('/') && !path.ends_with('/') &&
         !path.starts_with("//") && path == Printable(path) &&
         std::filesystem::path(path).lexically_normal().string() == path;
}

bool IsAllowedNode(
    const google::protobuf::RepeatedPtrField<std::string>& patterns,
    const std::string& path) {
  return IsPlainPath(path) &&
         std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), path.c_str(),
                          FNM_PATHNAME | FNM_LEADING_DIR) == 0;
         });
}

bool IsPermissions(absl::string_view text) {
  return !text.empty() && text.size() <= 3 &&
         text.find_first_not_of("rwm") == absl::string_view::npos;
}

bool IsAllowedVariable(absl::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) && name != "PATH" &&
         std::ranges::all_of(
             name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; }) &&
         std::ranges::none_of(std::array{"DRAWBRIDGE_", "DRA_CPUSET_", "LD_",
                                         "NVIDIA_", "AMD_VISIBLE_"},
                              [&](const char* prefix) {
                                return absl::StartsWith(name, prefix);
                              });
}

absl::Status CheckDevGrant(const v1::DevGrant& grant,
                           const v1::DevConfig& config) {
  if (grant.nodes_size() + grant.mounts_size() > kMaxDevPaths ||
      grant.ByteSizeLong() > kMaxDevGrantSize)
    return absl::InvalidArgumentError(absl::StrCat(
        "a device has at most ", kMaxDevPaths, " nodes and mounts, and ",
        kMaxDevGrantSize, " bytes with its variables"));
  for (const v1::DevGrant::Node& node : grant.nodes()) {
    if (!IsPermissions(node.permissions()))
      return absl::InvalidArgumentError(
          Quoted(node.permissions()) +
          " is not made of the letters r, w and m");
    if (!node.alias().empty() && !IsPlainPath(node.alias()))
      return absl::InvalidArgumentError(Quoted(node.alias()) +
                                        " is not a plain path");
  }
  for (const v1::DevGrant::Mount& mount : grant.mounts())
    RETURN_IF_ERROR(CheckMount(mount, config));
  for (const std::string& variable : grant.env()) {
    const size_t equals = variable.find('=');
    if (equals == std::string::npos ||
        !IsAllowedVariable(variable.substr(0, equals)) ||
        absl::StrContains(variable, '\0'))
      return absl::InvalidArgumentError(Quoted(variable.substr(0, equals)) +
                                        " cannot be a device's variable");
  }
  return absl::OkStatus();
}

bool AreOneDevice(const v1::DevGrant& a, const v1::DevGrant& b) {
  // A built-in handler's identity is the device's nodes.
  const bool may_share_nodes = a.configuration() == b.configuration() &&
                               !a.identity().starts_with("/dev/");
  return a.identity() == b.identity() ||
         (!may_share_nodes &&
          std::ranges::any_of(a.nodes(), [&](const v1::DevGrant::Node& node) {
            return std::ranges::count(b.nodes(), node.path(),
                                      &v1::DevGrant::Node::path) > 0;
          }));
}

}  // namespace drawbridge

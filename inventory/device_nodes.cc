#include "inventory/device_nodes.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/this_node.h"
#include "inventory/rdma_devices.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

std::string RdmaNodePath(const std::string& name) {
  return absl::StrCat(kRdmaNodeFolder, "/", name);
}

bool IsDeniedToJob(const std::string& path) {
  // Real root's device cgroup is its own container's, and says nothing about a
  // pod's. No other user can set one up, so their pods inherit theirs.
  return (IsInUserNamespace() || geteuid() != 0) &&
         access(path.c_str(), R_OK | W_OK) != 0 && errno == EPERM;
}

absl::StatusOr<v1::DeviceNode> DeviceNodes::Find(
    const std::string& path) const {
  struct stat file = {};
  if (lstat((root_ + path).c_str(), &file) != 0 || !S_ISCHR(file.st_mode))
    return absl::NotFoundError(
        absl::StrCat("there is no device node ", Printable(path)));
  if (access((root_ + path).c_str(), R_OK | W_OK) != 0 && errno == EACCES)
    return absl::PermissionDeniedError(
        absl::StrCat("this user has no permission to open ", Printable(path)));
  if (IsDeniedToJob(root_ + path))
    return absl::PermissionDeniedError(
        absl::StrCat("this job's device cgroup denies ", Printable(path)));
  v1::DeviceNode node;
  node.set_path(path);
  node.set_major(major(file.st_rdev));
  node.set_minor(minor(file.st_rdev));
  return node;
}

std::vector<std::string> DeviceNodes::Expand(const std::string& path) const {
  std::vector<std::string> paths = {path};
  for (const std::string& name : ListDirectory(root_ + path))
    paths.push_back(absl::StrCat(absl::StripSuffix(path, "/"), "/", name));
  std::erase_if(paths, [](const std::string& one) {
    return one != Printable(one) || one.starts_with(kRdmaNodeFolder);
  });
  return paths;
}

absl::StatusOr<std::vector<v1::DeviceNode>> DeviceNodes::ForRdma(
    const v1::Rdma& rdma, const v1::NetSettings::RdmaSettings& asked,
    const google::protobuf::RepeatedPtrField<std::string>& extra) const {
  std::vector<v1::DeviceNode> nodes;
  for (const auto& [kind, is_needed] :
       {std::pair("uverbs", true), std::pair("umad", asked.umad()),
        std::pair("issm", asked.issm())}) {
    if (!is_needed) continue;
    const bool is_for_one_port = !nodes.empty() && !rdma.exclusive();
    const std::vector<std::string> names = RdmaNodeNames(
        sysfs_, rdma.name(), kind, is_for_one_port ? rdma.port() : 0);
    if (names.empty())
      return absl::FailedPreconditionError(
          absl::StrCat(rdma.name(), " has no ", kind, " node"));
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(nodes.emplace_back(), Find(RdmaNodePath(name)));
    }
  }
  std::set<std::string> optional = {RdmaNodePath("rdma_cm")};
  for (const std::string& path : extra) {
    for (std::string& one : Expand(path)) optional.insert(std::move(one));
  }
  for (const std::string& path : optional) {
    if (absl::StatusOr<v1::DeviceNode> node = Find(path); node.ok())
      nodes.push_back(*std::move(node));
  }
  return nodes;
}

}  // namespace drawbridge

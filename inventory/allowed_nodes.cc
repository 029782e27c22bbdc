#include "inventory/allowed_nodes.h"

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "inventory/device_nodes.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "rules/dev_grant.h"

namespace drawbridge {
namespace {

bool LeadsToDiskOrMemory(const v1::DeviceNode& node) {
  // /dev/mem, kmem and port; SCSI's tapes and generic nodes, flash, raw disks.
  if ((node.major() == 1 && node.minor() != 3 && node.minor() <= 4) ||
      std::set<uint32_t>{9, 21, 90, 162}.contains(node.major()))
    return true;
  // Other such nodes have no fixed numbers, and are known by their sysfs names.
  const Sysfs sysfs;
  const std::string entry =
      absl::StrCat("dev/char/", node.major(), ":", node.minor());
  return std::set<std::string>{"bsg",  "dax",          "mmc_rpmb", "msr",
                               "nvme", "nvme-generic", "ubi"}
             .contains(sysfs.LinkTargetName(entry + "/subsystem")) ||
         std::set<std::string>{"btrfs-control", "device-mapper", "loop-control",
                               "snapshot"}
             .contains(sysfs.LinkTargetName(entry));
}

void Walk(const v1::DevConfig& config, const std::string& folder, int depth,
          std::vector<std::string>* folders, v1::DeviceNodePool* pool) {
  // Anyone can write to the first three, and the rest hold nothing for us.
  const std::set<std::string> skipped = {
      "/dev/shm",  "/dev/mqueue", "/dev/hugepages", "/dev/pts",
      "/dev/char", "/dev/block",  "/dev/disk",      "/dev/cpu"};
  if (depth > 4 || skipped.contains(folder)) return;
  folders->push_back(folder);
  for (const std::string& name : ListDirectory(folder)) {
    const std::string path = absl::StrCat(folder, "/", name);
    std::error_code ignored;
    const std::filesystem::file_status status =
        std::filesystem::symlink_status(path, ignored);
    if (is_directory(status)) Walk(config, path, depth + 1, folders, pool);
    // /dev/stdin, stdout and stderr lead to the reading process's own files.
    if (path.starts_with("/dev/std")) continue;
    const std::string target =
        is_symlink(status) ? std::filesystem::canonical(path, ignored).string()
                           : path;
    if (!IsPlainPath(path) || !FindAllowedNode(config, target).ok()) continue;
    v1::DeviceNodePool::Entry* entry = pool->add_entries();
    entry->set_path(path);
    entry->set_target(target);
  }
}

}  // namespace

absl::StatusOr<v1::DeviceNode> FindAllowedNode(const v1::DevConfig& config,
                                               const std::string& path) {
  if (!IsAllowedNode(config.allowed_nodes(), path))
    return absl::PermissionDeniedError(Quoted(path) +
                                       " is not in dev.allowedNodes");
  ASSIGN_OR_RETURN(v1::DeviceNode node, DeviceNodes(Sysfs(), "").Find(path));
  if (std::error_code ignored;
      std::filesystem::canonical(path, ignored) != path)
    return absl::PermissionDeniedError(Quoted(path) +
                                       " lies behind a symbolic link");
  if (LeadsToDiskOrMemory(node))
    return absl::PermissionDeniedError(Quoted(path) +
                                       " leads to a disk or to memory");
  return node;
}

v1::DeviceNodePool ListAllowedNodes(const v1::DevConfig& config,
                                    std::vector<std::string>* folders) {
  v1::DeviceNodePool pool;
  Walk(config, "/dev", 0, folders, &pool);
  return pool;
}

}  // namespace drawbridge

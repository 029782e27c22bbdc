#include "privileged-helper/node/dev/dev_grants.h"

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "inventory/allowed_nodes.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/dev_grant.h"

namespace drawbridge {
namespace {

// Where the nodes' hardware sits, and its serial number. A node's name passes
// to the next device that is plugged in.
std::string HardwareBehind(const v1::Attachment& attachment) {
  const Sysfs sysfs;
  std::string hardware;
  for (const v1::DeviceNode& node : attachment.nodes()) {
    std::filesystem::path folder = sysfs.Resolve(
        absl::StrCat("dev/char/", node.major(), ":", node.minor()));
    absl::StrAppend(&hardware, folder.string(), "#");
    while (!folder.empty() && sysfs.Read(folder.string() + "/idVendor").empty())
      folder = folder.parent_path();
    absl::StrAppend(&hardware, sysfs.Read(folder.string() + "/serial"), " ");
  }
  return Printable(hardware);
}

}  // namespace

void DevGrants::List(v1::Inventory* inventory) const {
  absl::MutexLock lock(&mutex_);
  *inventory->mutable_nodes() = pool_;
}

std::vector<std::string> DevGrants::Folders() const {
  absl::MutexLock lock(&mutex_);
  return folders_;
}

bool DevGrants::Rescan() {
  if (!config_.enabled()) return false;
  absl::MutexLock lock(&mutex_);
  folders_.clear();
  const v1::DeviceNodePool before =
      std::exchange(pool_, ListAllowedNodes(config_, &folders_));
  return before.SerializeAsString() != pool_.SerializeAsString();
}

absl::StatusOr<v1::Attachment> DevGrants::Check(
    const v1::DevGrant& grant) const {
  if (!config_.enabled())
    return absl::FailedPreconditionError("dev.enabled is false");
  RETURN_IF_ERROR(CheckDevGrant(grant, config_));
  v1::Attachment attachment;
  for (const v1::DevGrant::Node& wanted : grant.nodes()) {
    ASSIGN_OR_RETURN(v1::DeviceNode node,
                     FindAllowedNode(config_, wanted.path()));
    node.set_permissions(wanted.permissions());
    *attachment.add_nodes() = std::move(node);
  }
  return attachment;
}

absl::StatusOr<std::vector<v1::Device>> DevGrants::Admit(
    const v1::GrantRequest& request) {
  std::vector<v1::Device> devices;
  for (const v1::DeviceGrant& wanted : request.devices()) {
    ASSIGN_OR_RETURN(const v1::Attachment attachment, Check(wanted.dev()));
    uint32_t users = 0;
    journal_->ForEach([&](const v1::GrantRecord& other) {
      for (const v1::DeviceGrant& held : other.request().devices())
        users += held.has_dev() && AreOneDevice(held.dev(), wanted.dev());
    });
    if (users >= wanted.dev().capacity())
      return absl::AbortedError(
          absl::StrCat("the device has a capacity of ", wanted.dev().capacity(),
                       ", and other claims still hold it"));
    devices.emplace_back().set_hardware(HardwareBehind(attachment));
  }
  return devices;
}

absl::StatusOr<v1::Attachment> DevGrants::LookUp(const v1::GrantRecord& record,
                                                 int index) const {
  ASSIGN_OR_RETURN(v1::Attachment attachment,
                   Check(record.request().devices(index).dev()));
  if (HardwareBehind(attachment) != record.granted(index).hardware())
    return absl::NotFoundError(
        "the device has moved, or another has taken its node");
  return attachment;
}

}  // namespace drawbridge

#include "privileged-helper/node/gpu/gpu_grants.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "inventory/gpu_devices.h"
#include "privileged-helper/node/grants/offered_device.h"
#include "privileged-helper/node/settings_client.h"
#include "proto/child_calls.pb.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/cdi_files.h"
#include "rules/grant_status.h"

namespace drawbridge {

std::vector<v1::Gpu> GpuGrants::Devices() const {
  absl::MutexLock lock(&mutex_);
  std::vector<v1::Gpu> devices = devices_;
  for (v1::Gpu& device : devices) ApplyGpuRules(config_, &nodes_, &device);
  return devices;
}

void GpuGrants::List(v1::Inventory* inventory) const {
  std::map<std::string, v1::Gpu> by_id;
  for (const v1::Gpu& gpu : Devices()) {
    if (gpu.withheld().empty()) by_id[gpu.id()] = gpu;
  }
  // A GPU that is granted whole appears as it was, but for its health.
  journal_->ForEach([&](const v1::GrantRecord& record) {
    for (int i = 0; i < record.granted_size(); ++i) {
      const v1::Gpu& gpu = record.granted(i).gpu();
      if (!record.granted(i).has_gpu() || gpu.shares() > 0) continue;
      by_id[gpu.id()] = gpu;
      by_id[gpu.id()].set_missing(record.status().state() ==
                                      v1::GrantStatus::ATTACHED &&
                                  IsLost(record.status(), i));
    }
  });
  for (auto& [id, gpu] : by_id) *inventory->add_gpus() = std::move(gpu);
}

std::vector<std::string> GpuGrants::Folders() const {
  std::vector<std::string> folders = {"/dev", "/dev/dri", "/dev/accel"};
  std::erase_if(folders, [](const std::string& folder) {
    return ListDirectory(folder).empty();
  });
  return folders;
}

bool GpuGrants::Rescan() {
  if (!config_.enabled()) return false;
  absl::MutexLock lock(&mutex_);
  const std::string before = std::exchange(fingerprint_, GpuFingerprint(""));
  if (before == fingerprint_) return false;
  devices_ = ScanGpus("");
  return true;
}

absl::StatusOr<std::vector<v1::Device>> GpuGrants::Admit(
    const v1::GrantRequest& request) {
  const std::vector<v1::Gpu> present = Devices();
  std::vector<v1::Device> devices;
  for (const v1::DeviceGrant& wanted : request.devices()) {
    ASSIGN_OR_RETURN(*devices.emplace_back().mutable_gpu(),
                     FindOffered(present, wanted));
  }
  return devices;
}

absl::StatusOr<v1::Gpu> GpuGrants::Present(const v1::Gpu& granted) const {
  absl::MutexLock lock(&mutex_);
  auto device = std::ranges::find(devices_, granted.id(), &v1::Gpu::id);
  if (device == devices_.end())
    return absl::NotFoundError(
        absl::StrCat("the GPU ", Quoted(granted.id()), " is gone"));
  return *device;
}

absl::StatusOr<v1::Attachment> GpuGrants::LookUp(const v1::GrantRecord& record,
                                                 int index) const {
  ASSIGN_OR_RETURN(const v1::Gpu gpu, Present(record.granted(index).gpu()));
  v1::Attachment attachment;
  for (const std::string& path : gpu.nodes()) {
    absl::StatusOr<v1::DeviceNode> node = nodes_.Find(path);
    if (!node.ok()) {
      return absl::FailedPreconditionError(
          absl::StrCat(node.status().message(), ", which the GPU needs. ",
                       path.starts_with("/dev/nvidia")
                           ? "Run `nvidia-modprobe -c 0 -u` and `nvidia-smi` "
                             "on the host to make it. "
                           : "",
                       "A rootless node must be started with it"));
    }
    *attachment.add_nodes() = *std::move(node);
  }
  for (const std::string& path : gpu.optional_nodes()) {
    if (absl::StatusOr<v1::DeviceNode> node = nodes_.Find(path); node.ok())
      *attachment.add_nodes() = *std::move(node);
  }
  return attachment;
}

absl::StatusOr<std::string> GpuGrants::VendorCdiDevice(
    const v1::GrantRecord& record, int index) const {
  const absl::StatusOr<v1::Gpu> gpu = Present(record.granted(index).gpu());
  if (!gpu.ok()) return "";
  // The vendor's entry would hide the copy behind the node that it stands for.
  if (std::ranges::any_of(gpu->nodes(), [&](const std::string& path) {
        return copies_.IsNeeded(record, path);
      }))
    return "";
  if (std::ranges::none_of(cdi_folders_, [](const std::string& folder) {
        return std::ranges::any_of(ListDirectory(folder), IsVendorCdiSpec);
      }))
    return "";
  v1::NodeSettingsRequest::VendorCdi question;
  question.mutable_folders()->Assign(cdi_folders_.begin(), cdi_folders_.end());
  *question.mutable_kinds() = config_.cdi_kinds();
  *question.mutable_gpu() = *gpu;
  for (const v1::Gpu& other : Devices()) {
    if (other.id() != gpu->id()) question.add_other_nodes(other.nodes(0));
  }
  return AskForVendorCdiDevice(question);
}

}  // namespace drawbridge

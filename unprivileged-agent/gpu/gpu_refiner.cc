#include "unprivileged-agent/gpu/gpu_refiner.h"

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "rules/device_parts.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/gpu/gpu_family.h"

namespace drawbridge {

std::optional<GrantRefiner::Warning> GpuRefiner::Review(
    const v1::GrantRequest& request, const v1::GrantResponse& response) {
  std::set<std::string> without_entry;
  for (int i = 0; i < response.vendor_cdi_device_ids_size(); ++i) {
    if (response.vendor_cdi_device_ids(i).empty())
      without_entry.insert(request.devices(i).device_id());
  }
  if (without_entry.empty()) return std::nullopt;
  std::vector<std::string> names;
  const v1::Inventory list = helper_->ListDevices().value_or(v1::Inventory());
  for (const v1::Gpu& device : list.gpus()) {
    if (without_entry.contains(device.id()) && HasNvidiaNode(device))
      names.push_back(GpuDeviceName(device));
  }
  if (names.empty()) return std::nullopt;
  return Warning{
      "NoGpuLibraries",
      absl::StrCat("no CDI spec in the node has an entry for ",
                   absl::StrJoin(names, ", "),
                   ", so the pod lacks NVIDIA's libraries, and CUDA will find "
                   "no driver. `nvidia-ctk cdi generate` writes one on the "
                   "host, and on Usernetes `drawbridge-usernetes add` brings "
                   "it into the node. Then create the pod again",
                   request.in_user_namespace()
                       ? ". With hostUsers: false, an entry is used only if "
                         "everyone may open the GPU's device nodes"
                       : "")};
}

}  // namespace drawbridge

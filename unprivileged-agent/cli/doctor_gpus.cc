#include "unprivileged-agent/cli/doctor_gpus.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "inventory/device_nodes.h"
#include "inventory/gpu_devices.h"
#include "proto/device.pb.h"
#include "rules/device_parts.h"
#include "settings/vendor_cdi.h"
#include "unprivileged-agent/cli/cdi_specs.h"
#include "unprivileged-agent/cli/doctor_report.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// `id` is KIND=NAME.
absl::Status CheckFilesOfEntry(const std::vector<CdiSpec>& specs,
                               const std::string& id) {
  for (const CdiSpec& spec : specs) {
    if (spec.contents.ok() &&
        std::ranges::any_of(
            ListAt(*spec.contents, "devices"), [&](const Json& device) {
              return id == absl::StrCat(TextAt(*spec.contents, "kind"), "=",
                                        TextAt(device, "name"));
            }))
      return WithContext(CheckCdiFiles(*spec.contents),
                         spec.file + " is out of date");
  }
  return absl::InvalidArgumentError("the spec of " + id + " is not valid");
}

}  // namespace

Diagnosis CheckGpuLibraries(const Patient& patient) {
  const std::string fix =
      "have the administrator run `nvidia-ctk cdi generate --output "
      "/etc/cdi/nvidia.yaml` on the host. On Usernetes, then run "
      "`drawbridge-usernetes add` there; its --cdi-dir takes a spec of your "
      "own";
  std::vector<v1::Gpu> gpus = ScanGpus("");
  std::set<std::string> own_nodes;
  for (const v1::Gpu& gpu : gpus) own_nodes.insert(gpu.nodes(0));
  const DeviceNodes nodes(Sysfs(), "");
  const std::vector<CdiSpec> specs =
      WithoutOverriddenDevices(ReadCdiSpecs(DefaultCdiFolders()));
  std::vector<std::string> entries;
  std::vector<std::string> lacking;
  for (v1::Gpu& gpu : gpus) {
    ApplyGpuRules(patient.config.gpu(), &nodes, &gpu);
    if (!gpu.withheld().empty()) continue;
    std::set<std::string> other_nodes = own_nodes;
    other_nodes.erase(gpu.nodes(0));
    const std::string entry =
        FindVendorCdiDevice(DefaultCdiFolders(),
                            patient.config.gpu().cdi_kinds(), gpu, other_nodes);
    if (entry.empty()) {
      // Other vendors' libraries come with a pod's image.
      if (HasNvidiaNode(gpu)) lacking.push_back(gpu.nodes(0));
    } else if (const absl::Status status = CheckFilesOfEntry(specs, entry);
               !status.ok()) {
      return Diagnosis::Failed(std::string(status.message()), fix);
    } else {
      entries.push_back(entry);
    }
  }
  if (!lacking.empty())
    return Diagnosis::Failed(
        absl::StrCat("no CDI spec has an entry for ",
                     absl::StrJoin(lacking, ", "),
                     ", so CUDA would find no driver in a pod"),
        fix);
  if (entries.empty()) return Diagnosis::Skipped("no GPU on offer needs any");
  return Diagnosis::Ok("pods get them from " + absl::StrJoin(entries, ", "));
}

}  // namespace drawbridge

#include "batch/run/job_gpus.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "batch/run/task.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// The list that the vendor's own library would go by; empty if there is none.
std::string VisibleList(const std::string& vendor, const Variables& variables) {
  std::vector<const char*> names;
  if (vendor == "10de") names = {"CUDA_VISIBLE_DEVICES"};
  if (vendor == "1002")
    names = {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
             "CUDA_VISIBLE_DEVICES"};
  if (vendor == "8086") names = {"ZE_AFFINITY_MASK"};
  for (const char* name : names) {
    if (std::string list = variables(name); !list.empty()) return list;
  }
  return "";
}

}  // namespace

std::vector<std::string> GpusOfOtherJobs(const std::vector<v1::Gpu>& gpus,
                                         const Variables& variables) {
  std::vector<std::string> others;
  std::map<std::string, int> counts;
  for (const v1::Gpu& gpu : gpus) {
    const std::string vendor = gpu.pci_id().substr(0, 4);
    const std::string list = VisibleList(vendor, variables);
    if (list.empty() || gpu.is_accelerator()) continue;
    // A library numbers only the GPUs that it can open.
    const std::string index =
        gpu.withheld().empty() ? absl::StrCat(counts[vendor]++) : "";
    const std::vector<std::string> entries =
        absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty());
    // Intel's entries can name a tile, as "0.1", and a UUID can be cut short.
    auto names_it = [&](const std::string& entry) {
      return entry.substr(0, entry.find('.')) == index ||
             (entry.starts_with("GPU-") && gpu.uuid().starts_with(entry));
    };
    if (std::ranges::none_of(entries, names_it))
      others.push_back(gpu.pci_address());
  }
  return others;
}

}  // namespace drawbridge

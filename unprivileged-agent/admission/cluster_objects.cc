#include "unprivileged-agent/admission/cluster_objects.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/cpu_set.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"

namespace drawbridge {

absl::StatusOr<Json> ClusterObjects::Find(const std::string& kind,
                                          const std::string& name_space,
                                          const std::string& name) {
  // Any other name could lead to another path, and no object has one.
  if (!IsDnsSubdomain(name))
    return absl::NotFoundError("no object has such a name");
  if (kind == "DeviceClass")
    return api_->Get(absl::StrCat(kResourceApi, "/deviceclasses/", name));
  return api_->Get(absl::StrCat(kind == "Pod" ? "/api/v1" : kResourceApi,
                                "/namespaces/", UrlEscape(name_space), "/",
                                absl::AsciiStrToLower(kind), "s/", name));
}

absl::StatusOr<std::vector<Json>> ClusterObjects::DeviceClasses() {
  ASSIGN_OR_RETURN(ObjectList list,
                   api_->List({absl::StrCat(kResourceApi, "/deviceclasses")}));
  return std::move(list.items);
}

absl::Status ClusterObjects::ReadSlices(const std::string& driver) {
  if (absl::Now() - slices_read_ <= absl::Seconds(10)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ObjectList slices,
                   api_->List({kSlicesPath, "spec.driver=" + driver}));
  sizes_.clear();
  slices_read_ = absl::Now();
  bool has_devices = false;
  has_mapping_ = false;
  for (const Json& slice : slices.items) {
    for (const Json& device : ListAt(slice, "spec.devices")) {
      has_devices = true;
      has_mapping_ |=
          device.contains(kMappingField) || device.contains(kMappingFieldOf136);
      const int64_t size =
          NumberAt(JsonAt(device, "attributes").is_object()
                       ? device["attributes"].value(driver + "/numCPUs", Json())
                       : Json(),
                   "int");
      if (size < 1 || size > kMaxCpus) continue;
      for (const std::string& key : {TextAt(device, "name"), std::string()}) {
        CpuRange& range =
            sizes_.try_emplace(key, CpuRange{size, size}).first->second;
        range = {std::min(range.least, size), std::max(range.most, size)};
      }
    }
  }
  // With no device to tell by, prepare decides.
  has_mapping_ |= !has_devices;
  return absl::OkStatus();
}

absl::StatusOr<CpuRange> ClusterObjects::DeviceSize(const std::string& driver,
                                                    const std::string& name) {
  absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(ReadSlices(driver));
  return sizes_.contains(name) ? sizes_[name] : CpuRange::Unknown();
}

absl::StatusOr<bool> ClusterObjects::HasCpuMapping(const std::string& driver) {
  absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(ReadSlices(driver));
  return has_mapping_;
}

}  // namespace drawbridge

#include "unprivileged-agent/cpu/cpu_family.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/cpu_set.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"
#include "settings/node_config.h"
#include "unprivileged-agent/cpu/cpu_layout.h"
#include "unprivileged-agent/cpu/cpu_topology.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/json_settings.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {

void ReadCpuClaimConfig(const Json& parameters, const std::string& path,
                        v1::CpuClaimConfig* config, Problems* problems) {
  const std::string prefix = path.empty() ? "" : path + ".";
  ReadJsonInto(WithoutNulls(parameters), path, config, problems);
  const std::string& version = config->api_version();
  if (!version.empty() && version != "v1alpha1" &&
      !version.ends_with("/v1alpha1"))
    problems->Add(prefix + "apiVersion",
                  "expected v1alpha1, not " + Quoted(version));
  if (!config->cpu_config().has_cpuset()) return;
  const absl::StatusOr<CpuSet> cpus =
      ParseCpuList(config->cpu_config().cpuset());
  if (!cpus.ok() || cpus->empty())
    problems->Add(prefix + "cpuConfig.cpuset",
                  cpus.ok() ? "names no CPU" : cpus.status().message());
}

std::shared_ptr<const CpuTopology> CpuFamily::Topology() const {
  absl::MutexLock lock(&mutex_);
  if (topology_ == nullptr || topology_->Online() != ReadOnlineCpus(sysfs_))
    topology_ = std::make_shared<const CpuTopology>(ReadCpuTopology(sysfs_));
  return topology_;
}

absl::StatusOr<std::vector<CpuDevice>> CpuFamily::Layout(
    const v1::CpuPool& pool) const {
  if (!pool.withheld().empty())
    return absl::FailedPreconditionError(pool.withheld());
  std::vector<CpuDevice> devices =
      LayOutCpus(config_, *Topology(), CpusIn(pool.cpus()));
  if (devices.empty())
    return absl::FailedPreconditionError(
        "no whole core is both allowed and not reserved");
  const bool is_taken_whole =
      config_.mode() != kGroupedMode && config_.mode() != kIndividualMode;
  if (is_taken_whole && !pool.has_spare() &&
      devices.front().cpus == CpusIn(pool.cpus()))
    return absl::FailedPreconditionError(
        "its one device would leave no CPU for the other containers; reserve "
        "one, or choose a mode with smaller devices");
  for (const v1::CpuPool::Assignment& assignment : pool.assignments()) {
    auto device =
        std::ranges::find(devices, assignment.device_id(), &CpuDevice::id);
    if (device != devices.end() &&
        std::ranges::includes(device->cpus, CpusIn(assignment.grant().cpus())))
      continue;
    return absl::FailedPreconditionError(
        absl::StrCat("the claim with uid ", assignment.claim_uid(),
                     " holds the CPUs ", assignment.grant().cpus(),
                     " under another mode or set of CPUs; the present ones "
                     "take effect when such claims have ended"));
  }
  return devices;
}

std::string CpuFamily::WhyNoOffers(const v1::Inventory& list) const {
  return list.has_cpus() ? std::string(Layout(list.cpus()).status().message())
                         : "";
}

Json CpuFamily::Mapping(const CpuDevice& device) const {
  const bool is_grouped = config_.mode() == kGroupedMode;
  Json mapping = Json::object();
  if (is_grouped) mapping["capacityKey"] = driver_name() + "/cpu";
  const std::string multiplier =
      CountQuantity(is_grouped ? 1 : static_cast<int64_t>(device.cpus.size()));
  if (Keeps(
          {{kMappingFieldOf136, {{"cpu", {{"allocationMultiplier", "1"}}}}}})) {
    mapping["allocationMultiplier"] = multiplier;
    return {{kMappingFieldOf136, {{"cpu", mapping}}}};
  }
  mapping[is_grouped ? "capacityMultiplier" : "deviceMultiplier"] = multiplier;
  return {{kMappingField, {{"cpu", {{"mapping", mapping}}}}}};
}

std::vector<Offer> CpuFamily::Offers(const v1::Inventory& inventory) const {
  if (!inventory.has_cpus()) return {};
  const std::shared_ptr<const CpuTopology> topology = Topology();
  std::vector<Offer> offers;
  for (const CpuDevice& one :
       Layout(inventory.cpus()).value_or(std::vector<CpuDevice>())) {
    // A CPU may have come online between the two looks.
    if (!std::ranges::all_of(
            one.cpus, [&](int cpu) { return topology->cpus.contains(cpu); }))
      continue;
    offers.push_back(CpuOffer(config_, *topology, one));
    if (config_.node_allocatable()) offers.back().fields.update(Mapping(one));
  }
  return offers;
}

// The settings become part of a grant once its CPUs have been chosen.
void CpuFamily::ReadConfig(const Json& parameters, const std::string& path,
                           v1::DeviceGrant* /*grant*/,
                           Problems* problems) const {
  v1::CpuClaimConfig config;
  ReadCpuClaimConfig(parameters, path, &config, problems);
}

Json CpuFamily::DeviceStatus(const v1::Attachment& attachment) const {
  Json data = {{"cpuset", attachment.cpu().cpus()}};
  if (!attachment.cpu().memory_nodes().empty())
    data["memoryNodes"] = attachment.cpu().memory_nodes();
  return {{"data", data}};
}

}  // namespace drawbridge

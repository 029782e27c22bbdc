#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_FAMILY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_FAMILY_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/sysfs.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"
#include "unprivileged-agent/cpu/cpu_layout.h"
#include "unprivileged-agent/cpu/cpu_topology.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Reads one of dra-driver-cpu's opaque configurations over `config`.
void ReadCpuClaimConfig(const Json& parameters, const std::string& path,
                        v1::CpuClaimConfig* config, Problems* problems);

// CPUs, with dra-driver-cpu's names, attributes and claim configuration.
class CpuFamily final : public DeviceFamily {
 public:
  CpuFamily(v1::CpuConfig config, Sysfs sysfs)
      : config_(std::move(config)), sysfs_(std::move(sysfs)) {}

  v1::Family id() const override { return v1::FAMILY_CPU; }
  std::string driver_name() const override { return config_.driver_name(); }
  bool is_enabled() const override { return config_.enabled(); }
  bool offers_cpus() const override { return true; }
  bool serves_one_pod() const override { return true; }
  std::string WhyNoOffers(const v1::Inventory& list) const override;
  std::vector<Offer> Offers(const v1::Inventory& inventory) const override;
  void ReadConfig(const Json& parameters, const std::string& path,
                  v1::DeviceGrant* grant, Problems* problems) const override;
  Json DeviceStatus(const v1::Attachment& attachment) const override;

  // Read again when a CPU has gone online or offline.
  std::shared_ptr<const CpuTopology> Topology() const;

  // The devices that stand for the helper's pool. There are none while a claim
  // holds CPUs that they would not account for.
  absl::StatusOr<std::vector<CpuDevice>> Layout(const v1::CpuPool& pool) const;

 private:
  // The device's field that has the scheduler count it, in the cluster's shape.
  Json Mapping(const CpuDevice& device) const;

  const v1::CpuConfig config_;
  const Sysfs sysfs_;
  mutable absl::Mutex mutex_;
  mutable std::shared_ptr<const CpuTopology> topology_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_FAMILY_H_

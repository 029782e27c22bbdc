#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_GPU_GPU_FAMILY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_GPU_GPU_FAMILY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/sysfs.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/pci.h"

namespace drawbridge {

// GPUs and accelerators, as far as sysfs and procfs describe them.
class GpuFamily final : public DeviceFamily {
 public:
  // `sysroot` holds the "sys" and "proc" folders; empty means this machine.
  GpuFamily(v1::GpuConfig config, std::string sysroot)
      : config_(std::move(config)),
        sysroot_(std::move(sysroot)),
        sysfs_(sysroot_) {}

  v1::Family id() const override { return v1::FAMILY_GPU; }
  std::string driver_name() const override { return config_.driver_name(); }
  bool is_enabled() const override { return config_.enabled(); }
  std::vector<Offer> Offers(const v1::Inventory& inventory) const override;
  // The offers for one device.
  std::vector<Offer> Describe(const v1::Gpu& gpu) const;

 private:
  std::optional<SemanticVersion> DriverVersion(const std::string& driver) const;
  int64_t MemorySize(const std::string& address) const;

  const v1::GpuConfig config_;
  const std::string sysroot_;
  const Sysfs sysfs_;
  PciNames pci_names_;
};

// By its PCI address; or by the kernel's name for an accelerator that has none.
std::string GpuDeviceName(const v1::Gpu& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_GPU_GPU_FAMILY_H_

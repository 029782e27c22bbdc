#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_DEV_FAMILY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_DEV_FAMILY_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/dev/discovery.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

// Devices that DiscoveryConfigurations find.
class DevFamily final : public DeviceFamily {
 public:
  // Without `discovery`, it has no devices.
  explicit DevFamily(v1::DevConfig config, const Discovery* discovery = nullptr)
      : config_(std::move(config)), discovery_(discovery) {}

  v1::Family id() const override { return v1::FAMILY_DEV; }
  std::string driver_name() const override { return config_.driver_name(); }
  bool is_enabled() const override { return config_.enabled(); }
  bool is_in_inventory() const override { return false; }
  bool is_ready() const override {
    return discovery_ == nullptr || discovery_->has_result();
  }
  std::vector<Offer> Offers(const v1::Inventory& inventory) const override;
  std::optional<DeviceRef> FindInSharedPool(
      const std::string& pool, const std::string& name) const override;

 private:
  const v1::DevConfig config_;
  const Discovery* discovery_;
};

// Gives a grant its device's nodes, mounts and variables.
class DevRefiner final : public GrantRefiner {
 public:
  DevRefiner(const Discovery* discovery, const HelperClient* helper)
      : discovery_(discovery), helper_(helper) {}

  absl::Status Refine(const Allocation& allocation, v1::GrantRequest* request,
                      std::string* warning) override;

 private:
  const Discovery* discovery_;
  const HelperClient* helper_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_DEV_FAMILY_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_FAMILY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_FAMILY_H_

#include <string>
#include <utility>
#include <vector>

#include "base/sysfs.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/pci.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Links and RDMA ports, with DraNet's names, attributes and claim
// configuration.
class NetFamily final : public DeviceFamily {
 public:
  NetFamily(v1::NetConfig config, Sysfs sysfs)
      : config_(std::move(config)), sysfs_(std::move(sysfs)) {}

  v1::Family id() const override { return v1::FAMILY_NET; }
  std::string driver_name() const override { return config_.driver_name(); }
  bool is_enabled() const override { return config_.enabled(); }
  bool serves_every_container() const override {
    return config_.every_container();
  }
  std::vector<Offer> Offers(const v1::Inventory& inventory) const override;
  // The offers for one device.
  std::vector<Offer> Describe(const v1::NetDevice& device) const;
  void Arrange(const v1::Inventory& inventory,
               std::vector<Offer>* offers) const override;
  void ReadConfig(const Json& parameters, const std::string& path,
                  v1::DeviceGrant* grant, Problems* problems) const override;
  void CheckLimits(const v1::DeviceGrant& grant,
                   Problems* problems) const override;
  Json DeviceStatus(const v1::Attachment& attachment) const override;
  std::string Trouble(const v1::Attachment& attachment) const override;

 private:
  v1::NetConfig config_;
  Sysfs sysfs_;
  PciNames pci_names_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_FAMILY_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_FAMILY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_FAMILY_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "rules/problems.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// A kind of device, served under one driver name. Registration, slices, claims
// and status are common to all families. Safe from any thread.
class DeviceFamily {
 public:
  virtual ~DeviceFamily() = default;

  virtual v1::Family id() const = 0;
  virtual std::string driver_name() const = 0;
  virtual bool is_enabled() const = 0;

  // Whether its devices are in the helper's inventory. If not, the agent finds
  // them itself.
  virtual bool is_in_inventory() const { return true; }

  // Whether its devices are CPUs, which NumaRules treats apart.
  virtual bool offers_cpus() const { return false; }

  // Whether a claim serves only the first of the pods that it is reserved for.
  virtual bool serves_one_pod() const { return false; }

  // Whether a container gets the pod's devices without naming their claim.
  virtual bool serves_every_container() const { return false; }

  // False while it does not yet know what it has.
  virtual bool is_ready() const { return true; }

  // For a device that the controller publishes, and so is in no pool of ours.
  virtual std::optional<DeviceRef> FindInSharedPool(
      const std::string& /*pool*/, const std::string& /*name*/) const {
    return std::nullopt;
  }

  // Why the family has nothing at all to offer, if that needs saying.
  virtual std::string WhyNoOffers(const v1::Inventory& /*list*/) const {
    return "";
  }

  // What stands in slices for its devices, but for those that are withheld.
  virtual std::vector<Offer> Offers(const v1::Inventory& inventory) const = 0;

  // Puts offers, which are sorted by name, in the order for the scheduler to
  // try them in.
  virtual void Arrange(const v1::Inventory& /*list*/,
                       std::vector<Offer>* /*offers*/) const {}

  // Reads one opaque configuration over `grant`. Later ones win, field by
  // field. Field paths start with `path`. By default there are no fields.
  virtual void ReadConfig(const Json& parameters, const std::string& path,
                          v1::DeviceGrant* grant, Problems* problems) const;

  // Checks settings against this node's limits.
  virtual void CheckLimits(const v1::DeviceGrant& /*grant*/,
                           Problems* /*problems*/) const {}

  // The fields of a claim's status.devices entry that say what the pod has: by
  // default, its device nodes.
  virtual Json DeviceStatus(const v1::Attachment& attachment) const;

  // Why the pod cannot use what it has; empty if it can.
  virtual std::string Trouble(const v1::Attachment& /*attachment*/) const {
    return "";
  }

  // Says whether the cluster keeps these fields of a device.
  using FieldProbe = std::function<bool(const Json& fields)>;

  // Without this, Describe takes the cluster to keep none that it asks about.
  void UseFieldsIf(FieldProbe probe) { probe_ = std::move(probe); }

 protected:
  bool Keeps(const Json& fields) const { return probe_ && probe_(fields); }

 private:
  FieldProbe probe_;
};

using DeviceFamilies = std::vector<std::unique_ptr<DeviceFamily>>;

// `whole`, or a copy of it for each of `shares`.
inline std::vector<Offer> InShares(const Offer& whole, uint32_t shares) {
  std::vector<Offer> offers(std::max(shares, 1U), whole);
  for (uint32_t i = 0; i < shares; ++i) {
    offers[i].device.share = i + 1;
    absl::StrAppend(&offers[i].name, "-share", i + 1);
  }
  return offers;
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_FAMILY_H_

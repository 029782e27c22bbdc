#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_INSTANCE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_INSTANCE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/sysfs.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

// One device, with all the configurations that have found it.
struct Instance {
  // Oldest first.
  std::vector<std::string> configurations;
  std::string handler;
  // The six hex digits by which Akri would know it, and with four more, what
  // tells it from every other device of the cluster.
  std::string hash;
  std::string uid;
  bool is_shared = false;
  Properties properties;
  std::string pci_address;
  v1::DevGrant grant;

  std::string name() const {
    return absl::StrCat(configurations.front(), "-", hash);
  }
  // What the helper records with a grant of it.
  std::string id() const {
    return absl::StrCat("dev/", configurations.front(), "/", uid);
  }
};

// Which nodes and mounts may be handed out.
struct DevLimits {
  v1::DevConfig config;
  // The node that a path leads to; nothing if it may not be had.
  std::function<std::optional<std::string>(const std::string&)> resolve;
};

// Adds what `configuration` has found to the instances of older ones. What
// cannot be offered becomes a note of the finding.
void AddInstances(const Configuration& configuration, const DevLimits& limits,
                  const std::string& node_name, Finding* finding,
                  std::vector<Instance>* instances);

// An offer for each of `slots`, which count from 1. The first has the plain
// name, so that it keeps it when the capacity changes.
std::vector<Offer> InstanceOffers(const Instance& instance,
                                  const std::string& name,
                                  const std::set<uint32_t>& slots,
                                  std::vector<Attribute> topology = {});

// As many of an instance's slots as its capacity leaves beside the `held` ones,
// which may be from before an edit, or under another configuration.
std::set<uint32_t> SlotsOf(const Instance& instance,
                           const std::vector<v1::DeviceGrant>& held = {});

// Those of the instances that only one node sees.
std::vector<Offer> LocalOffers(const std::vector<Instance>& instances,
                               const std::vector<v1::DeviceGrant>& held,
                               const Sysfs& sysfs);

// True on the devices of a configuration, also where that is not their first.
std::string MembershipAttribute(const std::string& configuration);

// Of a device that several nodes see.
inline std::string SharedPoolName(const std::string& uid) {
  return "shared/" + uid;
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_INSTANCE_H_

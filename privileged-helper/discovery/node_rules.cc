#include "privileged-helper/discovery/node_rules.h"

#include <algorithm>
#include <array>

#include "base/settings_file.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

// Tunnels of every kind are left out: on a node they are overlays and VPNs.
constexpr std::array kOrdinaryKinds = {"dummy",   "ipoib", "ipvlan",
                                       "macvlan", "veth",  "vlan"};

// What the common network plugins, kube-proxy and container engines make.
constexpr std::array kCniNames = {"antrea*", "azv*",    "cali*", "cilium_*",
                                  "cni*",    "docker*", "eni*",  "flannel*",
                                  "gke*",    "kube-*",  "lxc*",  "nodelocaldns",
                                  "ovn*",    "tmp*",    "veth*", "weave*"};

bool LooksLikeCniLink(const v1::Device& device) {
  const v1::Link& link = device.link();
  if (device.origin() != v1::Device::NODE || !device.hardware_path().empty())
    return false;
  return (link.kind() == "veth" && link.leads_elsewhere()) ||
         std::ranges::find(kOrdinaryKinds, link.kind()) ==
             kOrdinaryKinds.end() ||
         std::ranges::any_of(kCniNames, [&](const char* pattern) {
           return GlobMatches(pattern, link.name());
         });
}

}  // namespace

void ApplyNodeRules(const v1::NetConfig& config, v1::Device* device) {
  if (!device->withheld().empty()) return;
  if (!config.enabled()) {
    device->set_withheld("net.enabled is false");
  } else if (AnySelectorMatches(config.exclude(), *device)) {
    device->set_withheld("matches net.exclude");
  } else if (LooksLikeCniLink(*device) &&
             !AnySelectorMatches(config.not_cni(), *device)) {
    device->set_withheld("taken for a link of the CNI; see net.notCni");
  }
}

}  // namespace drawbridge

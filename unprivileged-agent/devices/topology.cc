#include "unprivileged-agent/devices/topology.h"

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/sysfs.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

std::vector<Attribute> PciTopology(const Sysfs& sysfs,
                                   const std::string& address) {
  if (!IsPciAddress(address)) return {};
  std::vector<Attribute> attributes = {
      {"resource.kubernetes.io/pciBusID", address}};
  // On some machines the root lies below a platform device.
  for (absl::string_view part :
       absl::StrSplit(sysfs.Resolve(PciPath(address)), '/')) {
    if (!absl::StartsWith(part, "pci") || !absl::StrContains(part, ':'))
      continue;
    attributes.push_back(
        {"resource.kubernetes.io/pcieRoot", std::string(part)});
    break;
  }
  if (int64_t node = 0;
      absl::SimpleAtoi(sysfs.Read(PciPath(address, "numa_node")), &node) &&
      node >= 0) {
    for (const char* name :
         {"resource.kubernetes.io/numaNode", "dra.net/numaNode", "numaNode"})
      attributes.push_back({name, node});
  }
  for (Attribute& attribute : attributes) attribute.essential = true;
  return attributes;
}

}  // namespace drawbridge

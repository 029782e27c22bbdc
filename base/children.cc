#include "base/children.h"

#include <net/if_arp.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/cpu_set.h"
#include "base/device_parts.h"
#include "base/problems.h"
#include "base/settings_file.h"
#include "base/text.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// The top bit says only whether membership is full, as it is for every child.
constexpr uint32_t kPartitionMask = 0x7fff;

}  // namespace

std::set<int> VlanIdsIn(const VlanRanges& ranges) {
  return CpusIn(absl::StrJoin(ranges, ","));
}

void CheckChildType(const std::string& type, const std::string& path,
                    Problems* problems) {
  CheckChoice(type, {kMacvlan, kIpvlan, kVlan, kIpoib}, path, problems);
}

void CheckVlanIds(const VlanRanges& ranges, const std::string& path,
                  Problems* problems) {
  const std::set<int> ids = VlanIdsIn(ranges);
  if (ids.empty() || *ids.begin() < 1 || *ids.rbegin() > 4094)
    problems->Add(path,
                  "expected VLAN ids from 1 to 4094, such as [7, 100-199]");
}

void CheckPKey(uint32_t p_key, const std::string& path, Problems* problems) {
  if (p_key > 0xffff || (p_key & kPartitionMask) == 0)
    problems->Add(path,
                  "expected a P_Key from 0x0001 to 0xffff, other than 0x8000");
}

bool TermsAllow(const v1::ChildTerms& terms, const v1::Child& child) {
  if (std::ranges::count(terms.types(), child.type()) == 0) return false;
  if (child.type() == kVlan)
    return VlanIdsIn(terms.vlan_ids())
        .contains(static_cast<int>(child.vlan_id()));
  return child.type() != kIpoib ||
         std::ranges::any_of(terms.p_keys(), [&](uint32_t p_key) {
           return ((p_key ^ child.p_key()) & kPartitionMask) == 0;
         });
}

v1::Child ChildOf(const v1::Device& device, uint32_t number) {
  const v1::Children& children = device.children();
  v1::Child child;
  child.set_type(children.type());
  child.set_number(number);
  child.set_p_key(children.p_key());
  if (number >= 1 && std::cmp_less_equal(number, children.vlan_ids_size()))
    child.set_vlan_id(children.vlan_ids(static_cast<int>(number) - 1));
  return child;
}

std::string WhyNoChildren(const v1::Device& device, const std::string& type) {
  if (!device.has_link()) return "it has no link";
  if (device.link().master_index() != 0)
    return "a member of a bridge, bond or VRF";
  if (device.link_stays() == kRepresentor) return kRepresentor;
  if (device.link().hardware_type() !=
      (type == kIpoib ? ARPHRD_INFINIBAND : ARPHRD_ETHER))
    return absl::StrCat("this kind of link can have no ", type, " children");
  return "";
}

std::string DescribeChild(const v1::Child& child) {
  return child.type() == kVlan
             ? absl::StrCat("VLAN ", child.vlan_id())
             : absl::StrCat(Printable(child.type()), " child ", child.number());
}

}  // namespace drawbridge

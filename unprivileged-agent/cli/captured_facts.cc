#include "unprivileged-agent/cli/captured_facts.h"

#include <net/if.h>
#include <net/if_arp.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/files.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "inventory/scan_facts.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

int ReadNumber(const Sysfs& sysfs, const std::string& path) {
  int number = 0;
  return absl::SimpleAtoi(sysfs.Read(path), &number) ? number : 0;
}

uint32_t OperStateNumber(const std::string& word) {
  constexpr std::array kWords = {
      "unknown", "notpresent", "down", "lowerlayerdown",
      "testing", "dormant",    "up"};
  return (std::ranges::find(kWords, word) - kWords.begin()) % kWords.size();
}

std::string KindOf(const Sysfs& sysfs, const std::string& folder,
                   uint32_t hardware_type) {
  if (hardware_type == ARPHRD_INFINIBAND) return "ipoib";
  if (!sysfs.Resolve(folder + "/device").empty()) return "";
  for (absl::string_view line :
       absl::StrSplit(sysfs.Read(folder + "/uevent"), '\n')) {
    if (absl::ConsumePrefix(&line, "DEVTYPE=")) return Printable(line);
  }
  return "";
}

v1::Link ReadLink(const Sysfs& sysfs, const std::string& name) {
  const std::string folder = "class/net/" + name;
  v1::Link link;
  link.set_name(name);
  link.set_hardware_type(ReadNumber(sysfs, folder + "/type"));
  link.set_kind(KindOf(sysfs, folder, link.hardware_type()));
  link.set_alias(sysfs.Read(folder + "/ifalias"));
  link.set_mac(
      absl::AsciiStrToLower(Printable(sysfs.Read(folder + "/address"))));
  link.set_mtu(ReadNumber(sysfs, folder + "/mtu"));
  link.set_oper_state(OperStateNumber(sysfs.Read(folder + "/operstate")));
  uint32_t flags = 0;
  link.set_up(absl::SimpleHexAtoi(sysfs.Read(folder + "/flags"), &flags) &&
              (flags & IFF_UP) != 0);
  return link;
}

// The names in the kernel's route table whose default route has the best
// metric.
std::vector<std::string> DefaultRouteLinks(const std::string& sysroot) {
  std::map<uint32_t, std::vector<std::string>> by_metric;
  for (absl::string_view line :
       absl::StrSplit(ReadValue(sysroot + "/proc/net/route"), '\n')) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (uint32_t metric = 0; fields.size() > 7 && fields[7] == "00000000" &&
                             absl::SimpleAtoi(fields[6], &metric))
      by_metric[metric].push_back(fields[0]);
  }
  return by_metric.empty() ? std::vector<std::string>()
                           : by_metric.begin()->second;
}

}  // namespace

absl::StatusOr<ScanFacts> ReadCapturedFacts(const std::string& sysroot) {
  const Sysfs sysfs(sysroot);
  if (ListDirectory(sysfs.Path("")).empty())
    return absl::NotFoundError(
        Quoted(sysroot) + " is not a captured tree: it holds no sys/ folder");

  // A tree can lack the kernel's indexes, so links are numbered afresh.
  ScanFacts facts;
  std::map<std::string, int> by_name;
  std::map<int, int> by_kernel_index;
  for (const std::string& name : ListDirectory(sysfs.Path("class/net"))) {
    if (ListDirectory(sysfs.Path("class/net/" + name)).empty()) continue;
    v1::Link& link = facts.links.emplace_back(ReadLink(sysfs, name));
    link.set_index(static_cast<int>(facts.links.size()));
    by_name[name] = by_kernel_index[ReadNumber(
        sysfs, absl::StrCat("class/net/", name, "/ifindex"))] = link.index();
  }
  by_kernel_index[0] = 0;
  for (v1::Link& link : facts.links) {
    const std::string folder = absl::StrCat("class/net/", link.name());
    // A master that the tree lacks still makes this link a member.
    if (std::string master = sysfs.LinkTargetName(folder + "/master");
        !master.empty() || !sysfs.Resolve(folder + "/bonding_slave").empty()) {
      link.set_master_index(by_name.contains(master) ? by_name[master] : -1);
    }
    const std::string ipoib_parent = sysfs.Read(folder + "/parent");
    const int lower =
        ipoib_parent.empty()
            ? by_kernel_index[ReadNumber(sysfs, folder + "/iflink")]
            : by_name[ipoib_parent];
    if (lower != link.index() && !link.kind().empty())
      link.set_lower_index(lower);
  }
  for (const std::string& name : DefaultRouteLinks(sysroot)) {
    if (by_name.contains(name)) facts.default_route_links.insert(by_name[name]);
  }
  for (const std::string& name :
       ListDirectory(sysfs.Path("class/infiniband"))) {
    facts.rdma_bases.insert(by_name[sysfs.Read(
        absl::StrCat("class/infiniband/", name, "/parent"))]);
  }
  return facts;
}

}  // namespace drawbridge

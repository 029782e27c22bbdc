#include "base/net_settings.h"

#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/problems.h"
#include "base/text.h"
#include "proto/net_settings.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

constexpr uint32_t kMinMtu = 68;

void CheckInterface(const v1::NetSettings::Interface& interface,
                    const std::string& path, Problems* problems) {
  if (!interface.name().empty() && !IsLinkName(interface.name())) {
    problems->Add(path + ".name",
                  absl::StrCat(Quoted(interface.name()),
                               " is not a link name: use up to 15 letters, "
                               "digits, '-', '_' and '.'"));
  }
  if (interface.addresses_size() > kMaxLinkAddresses)
    problems->Add(path + ".addresses",
                  absl::StrCat("more than ", kMaxLinkAddresses, " addresses"));
  std::set<std::string> seen;
  for (int i = 0; i < interface.addresses_size(); ++i) {
    std::optional<IpPrefix> address = ParseIpPrefix(interface.addresses(i));
    if (address && seen.insert(address->bytes).second) continue;
    problems->Add(
        ItemPath(path + ".addresses", i),
        absl::StrCat(Quoted(interface.addresses(i)),
                     address ? " is given twice"
                             : " is not ADDRESS/PREFIX, such as 192.0.2.1/24"));
  }
  if (interface.has_mtu() && interface.mtu() < kMinMtu)
    problems->Add(path + ".mtu", absl::StrCat("must be at least ", kMinMtu));
  if (!interface.hardware_addr().empty() &&
      !ParseHardwareAddress(interface.hardware_addr())) {
    problems->Add(
        path + ".hardwareAddr",
        absl::StrCat(Quoted(interface.hardware_addr()),
                     " is not a hardware address, such as 02:00:00:00:00:01"));
  }
}

void CheckRoute(const v1::NetSettings::Route& route, const std::string& path,
                Problems* problems) {
  std::optional<IpPrefix> destination = ParseIpPrefix(route.destination());
  if (!destination) {
    problems->Add(path + ".destination",
                  absl::StrCat(Quoted(route.destination()),
                               " is not ADDRESS/PREFIX, such as 192.0.2.0/24"));
  }
  for (const auto& [field, text] : {std::pair(".gateway", route.gateway()),
                                    std::pair(".source", route.source())}) {
    if (text.empty()) continue;
    std::optional<IpPrefix> address = ParseIpAddress(text);
    if (!address) {
      problems->Add(path + field,
                    absl::StrCat(Quoted(text), " is not an IP address"));
    } else if (destination && address->family != destination->family) {
      problems->Add(path + field, "must be of the destination's IP version");
    }
  }
  if (route.scope() != RT_SCOPE_UNIVERSE && route.scope() != RT_SCOPE_LINK) {
    problems->Add(path + ".scope",
                  "must be 0 (through a gateway) or 253 (on the link)");
  } else if (route.scope() == RT_SCOPE_UNIVERSE && route.gateway().empty()) {
    problems->Add(path + ".gateway", "required unless scope is 253");
  }
}

}  // namespace

bool IsLinkName(absl::string_view name) {
  // The last two are folders of /proc/sys/net, so the kernel refuses them.
  return !name.empty() && name.size() < IFNAMSIZ && name != "." &&
         name != ".." && name != "all" && name != "default" &&
         std::ranges::all_of(
             name,
             [](char c) {
               return absl::ascii_isalnum(c) || absl::StrContains("-_.", c);
             });
}

void CheckNetSettings(const v1::NetSettings& settings,
                      const std::string& prefix, Problems* problems) {
  CheckInterface(settings.interface(), prefix + "interface", problems);
  for (int i = 0; i < settings.rdma().env_size(); ++i) {
    const std::string& name = settings.rdma().env(i);
    if (name != kUcxVariable && name != kNcclVariable)
      problems->Add(ItemPath(prefix + "rdma.env", i),
                    absl::StrCat("expected ", kUcxVariable, " or ",
                                 kNcclVariable, ", not ", Quoted(name)));
  }
  if (settings.routes_size() > kMaxLinkRoutes)
    problems->Add(prefix + "routes",
                  absl::StrCat("more than ", kMaxLinkRoutes, " routes"));
  for (int i = 0; i < settings.routes_size(); ++i)
    CheckRoute(settings.routes(i), ItemPath(prefix + "routes", i), problems);
}

void CheckClaimLimits(const v1::NetSettings& settings,
                      const v1::NetConfig::ClaimLimits& limits,
                      Problems* problems) {
  if (limits.lock_hardware_addr() &&
      !settings.interface().hardware_addr().empty()) {
    problems->Add("interface.hardwareAddr",
                  "this node's configuration forbids it "
                  "(net.claimLimits.lockHardwareAddr)");
  }
  if (settings.rdma().umad() && !limits.allow_umad())
    problems->Add("rdma.umad",
                  "this node's configuration does not allow it "
                  "(net.claimLimits.allowUmad)");
  if (settings.rdma().issm() && !limits.allow_issm())
    problems->Add("rdma.issm",
                  "this node's configuration does not allow it "
                  "(net.claimLimits.allowIssm)");
  if (limits.has_max_mtu() && settings.interface().mtu() > limits.max_mtu()) {
    problems->Add("interface.mtu",
                  absl::StrCat("this node's configuration allows at most ",
                               limits.max_mtu(), " (net.claimLimits.maxMtu)"));
  }
}

}  // namespace drawbridge

#include "rules/policy_shortfalls.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/addresses.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "rules/selectors.h"

namespace drawbridge {
namespace {

using Rule = v1::HostPolicy::Rule;

std::string Shortfall(const Rule& rule, const std::string& why_trusted,
                      const std::string& why_addressed) {
  std::vector<std::string> fields;
  if (!rule.trusted() && !why_trusted.empty())
    fields.push_back("`trusted: true` (" + why_trusted + ")");
  if (!rule.addressed() && !why_addressed.empty())
    fields.push_back("`addressed: true` (" + why_addressed + ")");
  return fields.empty() ? "" : "only with " + absl::StrJoin(fields, " and ");
}

}  // namespace

bool LendsWhole(const Rule& rule, const v1::NetDevice& device) {
  return !rule.has_children() && AnySelectorMatches(rule.devices(), device);
}

bool NeedsTrust(const std::string& child_type) {
  return child_type == kMacvlan || child_type == kIpvlan;
}

std::string ShortfallOfLink(const Rule& rule, const v1::NetDevice& device) {
  if (!CanMoveLink(device)) return "";
  std::string why_trusted;
  if (!device.resettable()) why_trusted = "it cannot be reset between users";
  if (!device.virtual_function()) why_trusted = "it is not a virtual function";
  return Shortfall(rule, why_trusted, OwnUseOfLink(device));
}

// Moving an RDMA device ends every use of it, so that needs no trust.
std::string ShortfallOfRdma(const Rule& rule, const v1::NetDevice& device) {
  return CanMoveRdma(device) ? Shortfall(rule, "", OwnUseOfRdma(device)) : "";
}

std::string ChildNote(const Rule& rule, const std::string& type) {
  return absl::StrCat(Printable(rule.name()), " lends ", type,
                      " children only with `trusted: true` (their holder can "
                      "receive the host's traffic)");
}

// An older kernel lets a tunnel's holder change its source address. Only IPv4
// then checks that the host has that address.
std::string TrustNote(const Rule& rule, const v1::Child& child) {
  if (IsTunnel(child) && IsIpv6(child.endpoint().address()))
    return ShortfallNote(rule, "tunnels from an IPv6 address",
                         "only with `trusted: true` (an older kernel lets "
                         "their holder forge that address)");
  return NeedsTrust(child.type()) ? ChildNote(rule, child.type()) : "";
}

std::string ShortfallNote(const Rule& rule, const std::string& subject,
                          const std::string& shortfall) {
  return shortfall.empty() ? ""
                           : absl::StrCat(Printable(rule.name()), " lends ",
                                          subject, " ", shortfall);
}

}  // namespace drawbridge

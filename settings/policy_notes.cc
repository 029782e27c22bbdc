#include "settings/policy_notes.h"

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/policy_shortfalls.h"

namespace drawbridge {

std::vector<std::string> PolicyNotes(
    const v1::HostPolicy& policy, const std::vector<v1::NetDevice>& devices) {
  std::vector<std::string> notes;
  for (const v1::HostPolicy::Rule& rule : policy.rules()) {
    for (const std::string& type : rule.children().types()) {
      if (NeedsTrust(type) && !rule.trusted())
        notes.push_back(ChildNote(rule, type));
    }
    if (!rule.trusted() && rule.virtual_functions().has_spoof_check() &&
        !rule.virtual_functions().spoof_check())
      notes.push_back(ShortfallNote(rule, "functions without the spoof check",
                                    "only with `trusted: true`"));
    std::map<std::string, std::vector<std::string>> names_by_shortfall;
    for (const v1::NetDevice& device : devices) {
      if (!LendsWhole(rule, device)) continue;
      names_by_shortfall[ShortfallOfLink(rule, device)].push_back(
          Printable(device.link().name()));
      names_by_shortfall[ShortfallOfRdma(rule, device)].push_back(
          device.rdma().name());
    }
    names_by_shortfall.erase("");
    for (const auto& [shortfall, names] : names_by_shortfall)
      notes.push_back(
          ShortfallNote(rule, absl::StrJoin(names, ", "), shortfall));
  }
  return notes;
}

}  // namespace drawbridge

#include "unprivileged-agent/net/host_annotations.h"

#include <cstddef>
#include <map>
#include <set>
#include <string>

#include "proto/device.pb.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/net/quota_choice.h"

namespace drawbridge {

std::map<std::string, std::string> HostAnnotations(
    const v1::NetDeviceList& list, const QuotaChoice::Outcome& outcome) {
  // An object's annotations may have 256 KiB in all.
  constexpr size_t kMaxLinks = 256;
  std::map<std::string, std::string> annotations;
  if (list.host_is_away()) annotations[kHostHelperAnnotation] = "down";
  Json quotas;
  for (const auto& [limit, links] : outcome.withheld_links)
    quotas.push_back(
        {{"limit", limit.first},
         {"reached", limit.second},
         {"links",
          links.size() > kMaxLinks ? std::set<std::string>{""} : links}});
  if (!quotas.is_null()) annotations[kQuotaAnnotation] = DumpJson(quotas);
  return annotations;
}

}  // namespace drawbridge

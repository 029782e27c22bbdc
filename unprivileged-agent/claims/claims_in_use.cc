#include "unprivileged-agent/claims/claims_in_use.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"

namespace drawbridge {

// A pool without slices counts as ours, since they go whenever an agent is
// down.
absl::Status CheckUnused(ApiClient* api,
                         const std::vector<std::string>& drivers) {
  ASSIGN_OR_RETURN(const ObjectList slices, api->List({kSlicesPath}));
  std::map<std::pair<std::string, std::string>, bool> is_ours;
  for (const Json& slice : slices.items)
    is_ours[{TextAt(slice, "spec.driver"), TextAt(slice, "spec.pool.name")}] =
        JsonAt(slice, "metadata.labels").contains(kManagedLabel);
  ASSIGN_OR_RETURN(const ObjectList claims,
                   api->List({absl::StrCat(kResourceApi, "/resourceclaims")}));
  std::vector<std::string> holders;
  for (const Json& claim : claims.items) {
    if (!ListAt(claim, "status.reservedFor").empty() &&
        std::ranges::any_of(
            ListAt(claim, "status.allocation.devices.results"),
            [&](const Json& result) {
              const std::string driver = TextAt(result, "driver");
              const auto pool = is_ours.find({driver, TextAt(result, "pool")});
              return pool != is_ours.end()
                         ? pool->second
                         : std::ranges::count(drivers, driver) > 0;
            }))
      holders.push_back(absl::StrCat(TextAt(claim, "metadata.namespace"), "/",
                                     TextAt(claim, "metadata.name")));
  }
  if (holders.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("pods cannot end without the driver, so first delete the "
                   "pods or PodGroups that use these claims: ",
                   Printable(absl::StrJoin(holders, ", "))));
}

}  // namespace drawbridge

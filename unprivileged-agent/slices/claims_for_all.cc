#include "unprivileged-agent/slices/claims_for_all.h"

#include <set>
#include <stop_token>
#include <string>

#include "absl/strings/str_cat.h"
#include "unprivileged-agent/admission/cluster_objects.h"
#include "unprivileged-agent/admission/pod_claims.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

bool ClaimsForAll::IsWaiting(const Json& claim) const {
  if (!JsonAt(claim, "status.allocation").is_null()) return false;
  Json for_all;
  for (const Json& request : ListAt(claim, "spec.devices.requests")) {
    Json::array_t choices = ListAt(request, "firstAvailable");
    choices.push_back(JsonAt(request, "exactly"));
    for (const Json& choice : choices) {
      if (TextAt(choice, "allocationMode") == "All" &&
          ListAt(choice, "tolerations").empty())
        for_all["spec"]["devices"]["requests"].push_back({{"exactly", choice}});
    }
  }
  ClusterObjects objects(api_);
  return MayBeServedBy({driver_}, for_all, &objects).value_or(true);
}

void ClaimsForAll::Follow(const std::stop_token& stop) {
  std::set<std::string> uids;
  auto report = [&] {
    if (any_.exchange(!uids.empty()) != !uids.empty()) changes_->Notify();
  };
  api_->Follow(
      {absl::StrCat(kResourceApi, "/resourceclaims")},
      [&](const ObjectList& list) {
        uids.clear();
        for (const Json& claim : list.items) {
          if (IsWaiting(claim)) uids.insert(TextAt(claim, "metadata.uid"));
        }
        report();
      },
      [&](const std::string& type, const Json& claim) {
        uids.erase(TextAt(claim, "metadata.uid"));
        if (type != "DELETED" && IsWaiting(claim))
          uids.insert(TextAt(claim, "metadata.uid"));
        report();
      },
      stop);
}

}  // namespace drawbridge

#include "unprivileged-agent/explain/cluster_view.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/admission/extended_resources.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/claim_references.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

constexpr char kAppsApi[] = "/apis/apps/v1";

// A cluster has many of these, and each is large.
Json WithoutStatus(const Json& object) {
  Json trimmed = {{"metadata", JsonAt(object, "metadata")},
                  {"spec", {{"taints", JsonAt(object, "spec.taints")}}}};
  if (trimmed["metadata"].is_object())
    trimmed["metadata"].erase("managedFields");
  return trimmed;
}

class Reader {
 public:
  Reader(ApiClient* api, ClusterView* view) : api_(api), view_(view) {}

  absl::Status ReadAll() {
    RETURN_IF_ERROR(
        List({PathHere("/api/v1", "events"),
              "involvedObject.uid=" + TextAt(view_->pod, "metadata.uid")},
             &view_->events));
    if (ClaimReferencesOf(view_->pod).empty() &&
        !HasExtendedResources(JsonAt(view_->pod, "spec")))
      return absl::OkStatus();
    RETURN_IF_ERROR(
        List({absl::StrCat(kResourceApi, "/resourceclaims")}, &view_->claims));
    view_->has_all_claims = view_->claims.has_value();
    if (!view_->has_all_claims)
      RETURN_IF_ERROR(
          List({PathHere(kResourceApi, "resourceclaims")}, &view_->claims));
    const std::vector<std::pair<Collection, VisibleObjects*>> lists = {
        {{kSlicesPath}, &view_->slices},
        {{absl::StrCat(kResourceApi, "/deviceclasses")}, &view_->classes},
        {{.path = "/api/v1/nodes", .trim = WithoutStatus}, &view_->nodes},
        {{PathHere(kResourceApi, "resourceclaimtemplates")}, &view_->templates},
        {{PathHere("/api/v1", "resourcequotas")}, &view_->quotas},
        {{.path = PathHere("/api/v1", "pods"), .trim = WithoutStatus},
         &view_->pods}};
    for (const auto& [collection, objects] : lists)
      RETURN_IF_ERROR(List(collection, objects));
    return ReadWorkload();
  }

 private:
  std::string PathHere(absl::string_view api,
                       absl::string_view resource) const {
    return PathIn(view_->name_space(), api, resource);
  }

  absl::Status List(const Collection& collection, VisibleObjects* objects) {
    absl::StatusOr<ObjectList> list = api_->List(collection);
    if (list.ok()) *objects = std::move(list->items);
    if (!absl::IsPermissionDenied(list.status())) return list.status();
    view_->refused.insert(
        collection.path.substr(collection.path.rfind('/') + 1));
    return absl::OkStatus();
  }

  absl::Status ReadWorkload() {
    Json owner = ControllerOf(view_->pod);
    if (TextAt(owner, "kind") == "ReplicaSet") {
      RETURN_IF_ERROR(List(
          {.path = PathHere(kAppsApi, "replicasets"), .trim = WithoutStatus},
          &view_->replica_sets));
      const Json* set = view_->Find(view_->replica_sets, TextAt(owner, "name"));
      owner = set == nullptr ? Json() : ControllerOf(*set);
    }
    const std::string kind = TextAt(owner, "kind");
    if (kind != "Deployment" && kind != "DaemonSet") return absl::OkStatus();
    const std::string resource = absl::AsciiStrToLower(kind) + "s";
    absl::StatusOr<Json> workload = api_->Get(absl::StrCat(
        PathHere(kAppsApi, resource), "/", UrlEscape(TextAt(owner, "name"))));
    if (absl::IsPermissionDenied(workload.status())) {
      view_->refused.insert(resource);
    } else if (!absl::IsNotFound(workload.status())) {
      ASSIGN_OR_RETURN(view_->workload, std::move(workload));
    }
    return absl::OkStatus();
  }

  ApiClient* api_;
  ClusterView* view_;
};

}  // namespace

const std::vector<Json>& AllOf(const VisibleObjects& objects) {
  static const auto* const kNone = new std::vector<Json>();
  return objects ? *objects : *kNone;
}

const Json* ClusterView::Find(const VisibleObjects& objects,
                              const std::string& name) const {
  for (const Json& object : AllOf(objects)) {
    if (TextAt(object, "metadata.name") != name) continue;
    const std::string its_own = TextAt(object, "metadata.namespace");
    if (its_own.empty() || its_own == name_space()) return &object;
  }
  return nullptr;
}

std::vector<const Json*> ClusterView::PodClaims() const {
  std::vector<const Json*> found;
  for (const ClaimReference& reference : ClaimReferencesOf(pod)) {
    if (const Json* claim = Find(claims, reference.claim_name);
        claim != nullptr && std::ranges::count(found, claim) == 0)
      found.push_back(claim);
  }
  return found;
}

Json ClusterView::LatestWarning(absl::string_view reason) const {
  Json latest;
  for (const Json& event : AllOf(events)) {
    if (TextAt(event, "type") == "Warning" &&
        absl::StartsWith(TextAt(event, "reason"), reason) &&
        TextAt(event, "lastTimestamp") >= TextAt(latest, "lastTimestamp"))
      latest = event;
  }
  return latest;
}

absl::StatusOr<ClusterView> ReadClusterView(ApiClient* api,
                                            const std::string& name_space,
                                            const std::string& pod_name) {
  absl::StatusOr<Json> pod = api->Get(absl::StrCat(
      PathIn(name_space, "/api/v1", "pods"), "/", UrlEscape(pod_name)));
  if (absl::IsNotFound(pod.status()))
    return absl::NotFoundError(absl::StrCat("the namespace ",
                                            Quoted(name_space), " has no pod ",
                                            Quoted(pod_name)));
  ClusterView view;
  ASSIGN_OR_RETURN(view.pod, std::move(pod));
  RETURN_IF_ERROR(Reader(api, &view).ReadAll());
  return view;
}

}  // namespace drawbridge

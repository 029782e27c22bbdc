#include "unprivileged-agent/controller/object_sync.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"

namespace drawbridge {
namespace {

// The server adds defaults, so what is stored cannot be compared.
constexpr char kHashAnnotation[] = "drawbridge.dra/hash";

std::string HashOn(const Json& object) {
  return TextOfKey(object, "metadata.annotations", kHashAnnotation);
}

std::string PathOf(const std::string& collection, const Json& object) {
  return absl::StrCat(collection, "/",
                      UrlEscape(TextAt(object, "metadata.name")));
}

}  // namespace

Json NewObject(const std::string& api_version, const std::string& kind,
               const std::string& name, const Json& owner) {
  Json object = {{"apiVersion", api_version},
                 {"kind", kind},
                 {"metadata", {{"name", name}}}};
  if (!owner.is_null())
    object["metadata"]["ownerReferences"].push_back(
        {{"apiVersion", TextAt(owner, "apiVersion")},
         {"kind", TextAt(owner, "kind")},
         {"name", TextAt(owner, "metadata.name")},
         {"uid", TextAt(owner, "metadata.uid")},
         {"controller", true}});
  return object;
}

Json ReadyConditions(const std::string& reason, const std::string& problem) {
  return Json::array({Json{{"type", "Ready"},
                           {"status", problem.empty() ? "True" : "False"},
                           {"reason", reason},
                           {"message", Printable(problem).substr(0, 4096)}}});
}

absl::StatusOr<ObjectList> ObjectSync::List(const std::string& path,
                                            const std::string& purpose) const {
  return api_->List(
      {.path = path,
       .label_selector = absl::StrCat(kManagedLabel, "=", purpose)});
}

absl::Status ObjectSync::Delete(const std::string& path,
                                const Json& stored) const {
  if (!TextAt(stored, "metadata.deletionTimestamp").empty())
    return absl::OkStatus();
  RETURN_IF_ERROR(leadership_->Lead());
  return api_->Delete(PathOf(path, stored), stored);
}

absl::Status ObjectSync::Put(const std::string& path, const Json& stored,
                             Json wanted, const Updater& updater) const {
  wanted["metadata"]["annotations"][kHashAnnotation] =
      StableHash(DumpJson(wanted));
  if (HashOn(stored) == HashOn(wanted)) return absl::OkStatus();
  RETURN_IF_ERROR(leadership_->Lead());
  if (!stored.is_null() && updater) {
    wanted["metadata"]["resourceVersion"] =
        TextAt(stored, "metadata.resourceVersion");
    updater(stored, &wanted);
    return api_->Replace(PathOf(path, stored), wanted).status();
  }
  if (!stored.is_null()) {
    // A change that the server refuses must not cost the old object, which may
    // be all that stands in the way. The API server gives a quota's refusal no
    // reason or cause of its own, so only its words tell it from others.
    if (absl::Status status =
            api_->Create(path + "?dryRun=All", wanted).status();
        !status.ok() && !absl::IsAborted(status) &&
        !absl::StrContains(status.message(), "exceeded quota"))
      return status;
    RETURN_IF_ERROR(Delete(path, stored));
  }
  return api_->Create(path, wanted).status();
}

std::map<std::string, absl::Status> ObjectSync::Sync(
    const std::string& path, const std::string& purpose,
    std::vector<Json> wanted, const Updater& updater) const {
  const absl::StatusOr<ObjectList> list = List(path, purpose);
  if (!list.ok()) return {{"", list.status()}};
  std::map<std::string, Json> stored;
  for (const Json& object : list->items)
    stored[TextAt(object, "metadata.name")] = object;
  std::map<std::string, absl::Status> outcomes;
  for (Json& object : wanted) {
    const std::string name = TextAt(object, "metadata.name");
    object["metadata"]["labels"][kManagedLabel] = purpose;
    outcomes[name] = Put(path, stored[name], std::move(object), updater);
    stored.erase(name);
  }
  for (const auto& [name, object] : stored)
    outcomes[name] = Delete(path, object);
  std::erase_if(outcomes, [](const auto& entry) { return entry.second.ok(); });
  return outcomes;
}

absl::Status ObjectSync::SetStatus(const std::string& path, const Json& object,
                                   Json status) const {
  status["observedGeneration"] = NumberAt(object, "metadata.generation");
  const bool has_turned = JsonAt(status, "conditions[0].status") !=
                          JsonAt(object, "status.conditions[0].status");
  status["conditions"][0]["lastTransitionTime"] =
      has_turned ? Timestamp(absl::Now())
                 : TextAt(object, "status.conditions[0].lastTransitionTime");
  if (status == JsonAt(object, "status")) return absl::OkStatus();
  RETURN_IF_ERROR(leadership_->Lead());
  Json patch = NewObject(TextAt(object, "apiVersion"), TextAt(object, "kind"),
                         TextAt(object, "metadata.name"), nullptr);
  patch["status"] = std::move(status);
  const absl::Status applied =
      api_->Apply(path + "/status", "drawbridge-controller", patch).status();
  return absl::IsNotFound(applied) ? absl::OkStatus() : applied;
}

}  // namespace drawbridge

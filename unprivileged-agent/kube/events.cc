#include "unprivileged-agent/kube/events.h"

#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

Json PodReference(const std::string& name_space, const std::string& name,
                  const std::string& uid) {
  return {{"apiVersion", "v1"},
          {"kind", "Pod"},
          {"namespace", name_space},
          {"name", name},
          {"uid", uid}};
}

absl::Status Tell(ApiClient* api, const WarningEvent& event) {
  const std::string time = Timestamp(event.time);
  const std::string name =
      absl::StrCat(ValidDeviceName(TextAt(event.object, "name")), ".",
                   StableHash(TextAt(event.object, "uid") + event.key));
  const absl::Status status =
      api->Create(absl::StrCat("/api/v1/namespaces/",
                               UrlEscape(TextAt(event.object, "namespace")),
                               "/events"),
                  {{"apiVersion", "v1"},
                   {"kind", "Event"},
                   {"metadata", {{"name", name}}},
                   {"involvedObject", event.object},
                   {"type", "Warning"},
                   {"reason", event.reason},
                   {"message", event.message},
                   {"source",
                    {{"component", event.component}, {"host", event.host}}},
                   {"firstTimestamp", time},
                   {"lastTimestamp", time},
                   {"count", 1}})
          .status();
  return absl::IsNotFound(status) || absl::IsAborted(status) ? absl::OkStatus()
                                                             : status;
}

}  // namespace drawbridge

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_EVENTS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_EVENTS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

struct WarningEvent {
  // Its apiVersion, kind, namespace, name and uid.
  Json object;
  std::string reason;
  std::string message;
  std::string component;
  std::string host;
  absl::Time time = absl::Now();
  // Events about one object that have the same key are told only once.
  std::string key;
};

Json PodReference(const std::string& name_space, const std::string& name,
                  const std::string& uid);

// It is a success if the event has been told before, or its namespace has gone.
absl::Status Tell(ApiClient* api, const WarningEvent& event);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_EVENTS_H_

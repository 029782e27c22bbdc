#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_JSON_SETTINGS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_JSON_SETTINGS_H_

#include <string>

#include "google/protobuf/message.h"
#include "rules/problems.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Reads settings that arrive as JSON over `message`, exactly as those of a YAML
// file are read. Field paths start with `path`.
void ReadJsonInto(const Json& settings, const std::string& path,
                  google::protobuf::Message* message, Problems* problems);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_JSON_SETTINGS_H_

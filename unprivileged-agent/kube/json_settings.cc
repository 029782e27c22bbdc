#include "unprivileged-agent/kube/json_settings.h"

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "rules/problems.h"
#include "settings/yaml_reader.h"
#include "unprivileged-agent/kube/json.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {

void ReadJsonInto(const Json& settings, const std::string& path,
                  google::protobuf::Message* message, Problems* problems) {
  const absl::StatusOr<std::vector<YAML::Node>> documents =
      ParseYamlDocuments(DumpJson(settings), "parameters");
  if (!documents.ok()) problems->Add(path, documents.status().message());
  if (!documents.ok() || documents->empty()) return;
  // The lines of that one-line text are not those of the user's file.
  Problems found;
  ReadYamlInto(documents->front(), path, message, &found);
  problems->AddAll(found);
}

}  // namespace drawbridge

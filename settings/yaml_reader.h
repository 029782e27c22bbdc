// The one place where YAML and JSON that people wrote become typed values.

#ifndef DRAWBRIDGE_SETTINGS_YAML_READER_H_
#define DRAWBRIDGE_SETTINGS_YAML_READER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"
#include "rules/problems.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {

inline constexpr int kMaxYamlDepth = 64;
// Counted with aliases expanded, which is what bounds the work of reading.
inline constexpr int kMaxYamlValues = 100'000;

// The documents of `text` that are not empty. Accepts a byte order mark, UTF-16
// and CRLF, and expands aliases and "<<" merges. `name` is for messages.
absl::StatusOr<std::vector<YAML::Node>> ParseYamlDocuments(
    const std::string& text, absl::string_view name,
    int max_values = kMaxYamlValues);

// A null node unless `node` is a mapping with that key.
YAML::Node YamlChild(const YAML::Node& node, const std::string& key);

// Reads `node`, which is at the field path `path`, over `message`: a mapping
// changes only the fields that it names, and a list replaces the old list.
// Unknown and repeated keys are problems. Numbers and booleans may be quoted.
void ReadYamlInto(const YAML::Node& node, const std::string& path,
                  google::protobuf::Message* message, Problems* problems);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_YAML_READER_H_

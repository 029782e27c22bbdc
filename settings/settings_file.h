// What the host policy and the node configuration have in common.

#ifndef DRAWBRIDGE_SETTINGS_SETTINGS_FILE_H_
#define DRAWBRIDGE_SETTINGS_SETTINGS_FILE_H_

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "rules/problems.h"
#include "rules/selectors.h"
#include "settings/yaml_reader.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {

// The file's one document; an empty mapping if it has none.
absl::StatusOr<YAML::Node> ParseSettingsFile(const std::string& text,
                                             absl::string_view name);

// Reads `document` over `settings`, and fails if their values are not worth
// checking. Both files are at version 1, which may be left out.
template <typename Settings>
absl::Status ReadSettings(const YAML::Node& document, Settings* settings,
                          Problems* problems) {
  ReadYamlInto(document, "", settings, problems);
  if (settings->has_version() && settings->version() != 1)
    problems->Add("version", "this release reads version 1");
  return problems->ToStatus();
}

// How many claims may share one device.
void CheckShareCount(size_t count, const std::string& path, Problems* problems);

// Like CheckSelectors, but an empty list is a problem too.
void RequireSelectors(const DeviceSelectors& selectors, const std::string& path,
                      Problems* problems);

// An empty selector is a problem, so that a slip cannot match every device.
void CheckSelectors(const DeviceSelectors& selectors, const std::string& path,
                    Problems* problems);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_SETTINGS_FILE_H_

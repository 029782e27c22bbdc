// JSON from outside, read without exceptions: what is missing or of another
// type reads as null or empty.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_JSON_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_JSON_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "nlohmann/json.hpp"

namespace drawbridge {

using Json = nlohmann::json;

inline constexpr int kMaxJsonDepth = 512;

absl::StatusOr<Json> ParseJson(absl::string_view text);

// Bytes that are not UTF-8 are replaced. A negative `indent` gives one line.
std::string DumpJson(const Json& json, int indent = -1);

// `path` is keys joined by dots, such as "spec.containers[0].name".
const Json& JsonAt(const Json& json, absl::string_view path);
std::string TextAt(const Json& json, absl::string_view path);
int64_t NumberAt(const Json& json, absl::string_view path);
const Json::array_t& ListAt(const Json& json, absl::string_view path);

// For a key that may hold dots, such as a label's, of the object at `path`.
std::string TextOfKey(const Json& json, absl::string_view path,
                      const std::string& key);

// Without the fields whose value is null, at any depth, as Go reads them.
Json WithoutNulls(Json json);

// As Kubernetes writes it.
std::string Timestamp(absl::Time time);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_JSON_H_

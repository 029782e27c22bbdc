#include "unprivileged-agent/kube/json.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/text.h"

namespace drawbridge {
namespace {

// Copying, comparing and printing JSON all recurse.
bool IsTooDeep(absl::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxJsonDepth; ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '{' || c == '[')) ++depth;
    if (!in_string && (c == '}' || c == ']')) --depth;
  }
  return depth > kMaxJsonDepth;
}

}  // namespace

absl::StatusOr<Json> ParseJson(absl::string_view text) {
  if (IsTooDeep(text))
    return absl::InvalidArgumentError(
        absl::StrCat("JSON nested deeper than ", kMaxJsonDepth, " levels"));
  Json json = Json::parse(text.begin(), text.end(), nullptr,
                          /*allow_exceptions=*/false);
  if (json.is_discarded())
    return absl::InvalidArgumentError("not JSON: " + Quoted(text));
  return json;
}

std::string DumpJson(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& JsonAt(const Json& json, absl::string_view path) {
  static const auto* const kNull = new Json();
  const Json* at = &json;
  for (absl::string_view key :
       absl::StrSplit(path, absl::ByAnyChar(".["), absl::SkipEmpty())) {
    if (size_t index = 0; at->is_array() && absl::ConsumeSuffix(&key, "]") &&
                          absl::SimpleAtoi(key, &index) && index < at->size()) {
      at = &(*at)[index];
      continue;
    }
    auto found = at->find(std::string(key));
    if (found == at->end()) return *kNull;
    at = &*found;
  }
  return *at;
}

std::string TextAt(const Json& json, absl::string_view path) {
  const Json& value = JsonAt(json, path);
  return value.is_string() ? value.get<std::string>() : "";
}

std::string TextOfKey(const Json& json, absl::string_view path,
                      const std::string& key) {
  const Json& object = JsonAt(json, path);
  return object.contains(key) ? TextAt(object[key], "") : "";
}

std::string Timestamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

int64_t NumberAt(const Json& json, absl::string_view path) {
  const Json& value = JsonAt(json, path);
  return value.is_number_integer() ? value.get<int64_t>() : 0;
}

const Json::array_t& ListAt(const Json& json, absl::string_view path) {
  static const auto* const kEmpty = new Json::array_t();
  const Json& value = JsonAt(json, path);
  return value.is_array() ? value.get_ref<const Json::array_t&>() : *kEmpty;
}

Json WithoutNulls(Json json) {
  if (!json.is_structured()) return json;
  for (auto entry = json.begin(); entry != json.end();) {
    if (json.is_object() && entry->is_null()) {
      entry = json.erase(entry);
    } else {
      *entry = WithoutNulls(std::move(*entry));
      ++entry;
    }
  }
  return json;
}

}  // namespace drawbridge

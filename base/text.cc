#include "base/text.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace drawbridge {
namespace {

bool HasLabelShape(absl::string_view text) {
  return !text.empty() && text.front() != '-' && text.back() != '-' &&
         std::ranges::all_of(text, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
         });
}

}  // namespace

std::string Printable(absl::string_view text) {
  std::string result;
  for (char c : text) {
    if (absl::ascii_isprint(c)) {
      result += c;
    } else {
      absl::StrAppendFormat(&result, "\\x%02x", static_cast<uint8_t>(c));
    }
  }
  return result;
}

std::string Quoted(absl::string_view text) {
  constexpr size_t kMaxShown = 100;
  return absl::StrCat("\"", Printable(text.substr(0, kMaxShown)),
                      text.size() > kMaxShown ? "...\"" : "\"");
}

std::string ItemPath(absl::string_view list, size_t index) {
  return absl::StrCat(list, "[", index, "]");
}

bool GlobMatches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

uint32_t Fnv1a(absl::string_view text) {
  uint32_t hash = 2166136261;
  for (char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 16777619;
  return hash;
}

bool IsDnsLabel(absl::string_view text) {
  return text.size() <= 63 && HasLabelShape(text);
}

bool IsDnsSubdomain(absl::string_view text) {
  std::vector<absl::string_view> labels = absl::StrSplit(text, '.');
  return text.size() <= 253 && std::ranges::all_of(labels, HasLabelShape);
}

}  // namespace drawbridge

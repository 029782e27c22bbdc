#include "unprivileged-agent/admission/driver_selector.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace drawbridge {
namespace {

constexpr int kMaxNesting = 32;

// Without comments and spaces. Of its strings, the driver's name becomes "@",
// and every other "_".
std::string Skeleton(absl::string_view expression, const std::string& driver) {
  std::string skeleton;
  for (size_t at = 0; at < expression.size(); ++at) {
    const char c = expression[at];
    if (expression.substr(at, 2) == "//") {
      at = std::min(expression.find('\n', at), expression.size());
    } else if (c == '"' || c == '\'') {
      const size_t start = ++at;
      while (at < expression.size() && expression[at] != c)
        at += expression[at] == '\\' ? 2 : 1;
      skeleton += expression.substr(start, at - start) == driver ? '@' : '_';
    } else if (!absl::ascii_isspace(c)) {
      skeleton += c;
    }
  }
  // These question marks are no conditionals.
  return absl::StrReplaceAll(skeleton, {{".?", "."}, {"[?", "["}});
}

std::vector<absl::string_view> SplitOutsideBrackets(
    absl::string_view text, absl::string_view separator) {
  std::vector<absl::string_view> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    depth +=
        absl::StrContains("([{", text[at]) - absl::StrContains(")]}", text[at]);
    if (depth != 0 || at < start ||
        text.substr(at, separator.size()) != separator)
      continue;
    parts.push_back(text.substr(start, at - start));
    start = at + separator.size();
  }
  parts.push_back(text.substr(start));
  return parts;
}

bool Selects(absl::string_view text, int nesting) {
  if (nesting > kMaxNesting || SplitOutsideBrackets(text, "?").size() > 1)
    return false;
  auto selects = [&](absl::string_view part) {
    return Selects(part, nesting + 1);
  };
  if (const auto options = SplitOutsideBrackets(text, "||"); options.size() > 1)
    return std::ranges::all_of(options, selects);
  if (const auto terms = SplitOutsideBrackets(text, "&&"); terms.size() > 1)
    return std::ranges::any_of(terms, selects);
  if (text == "device.driver==@" || text == "@==device.driver" ||
      text == "device.driverin[@]")
    return true;
  // Only a closing bracket at the very end brings the depth back to zero once.
  return SplitOutsideBrackets(text, ")").size() == 2 &&
         absl::ConsumePrefix(&text, "(") && absl::ConsumeSuffix(&text, ")") &&
         selects(text);
}

}  // namespace

bool SelectsDriver(absl::string_view expression, const std::string& driver) {
  return Selects(Skeleton(expression, driver), 0);
}

}  // namespace drawbridge

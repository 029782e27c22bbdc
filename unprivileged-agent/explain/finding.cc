#include "unprivileged-agent/explain/finding.h"

#include <cstddef>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

std::string Counted(size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string Listed(const std::set<std::string>& items, size_t most) {
  if (items.size() <= most) return absl::StrJoin(items, ", ");
  const auto end = std::next(items.begin(), static_cast<ptrdiff_t>(most));
  return absl::StrCat(absl::StrJoin(items.begin(), end, ", "), " and ",
                      items.size() - most, " more");
}

std::vector<std::string> FirstLines(std::vector<std::string> lines) {
  constexpr size_t kMaxLines = 8;
  if (const size_t count = lines.size(); count > kMaxLines + 1) {
    lines.resize(kMaxLines);
    lines.push_back(absl::StrCat("and ", count - kMaxLines, " more"));
  }
  return lines;
}

std::string Excerpt(absl::string_view text) {
  constexpr size_t kMaxSize = 600;
  const std::string line = absl::StrJoin(
      absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()), " ");
  return line.size() > kMaxSize ? line.substr(0, kMaxSize) + "..." : line;
}

}  // namespace drawbridge

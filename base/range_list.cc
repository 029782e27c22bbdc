#include "base/range_list.h"

#include <cstddef>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

std::optional<std::set<int>> ParseRangeList(absl::string_view text, int limit) {
  std::set<int> numbers;
  if (absl::StripAsciiWhitespace(text).empty()) return numbers;
  int listed = 0;
  for (absl::string_view item : absl::StrSplit(text, ',')) {
    const size_t dash = item.find('-');
    int first = 0;
    int last = 0;
    // With no dash, both ends are the whole item.
    if (!absl::SimpleAtoi(item.substr(0, dash), &first) ||
        !absl::SimpleAtoi(item.substr(dash + 1), &last) || first > last ||
        last >= limit)
      return std::nullopt;
    // Ranges that repeat would otherwise cost any amount of time.
    listed += last - first + 1;
    if (listed > 2 * limit) return std::nullopt;
    for (int number = first; number <= last; ++number)
      numbers.insert(numbers.end(), number);
  }
  return numbers;
}

}  // namespace drawbridge

#ifndef DRAWBRIDGE_BASE_RANGE_LIST_H_
#define DRAWBRIDGE_BASE_RANGE_LIST_H_

#include <optional>
#include <set>

#include "absl/strings/string_view.h"

namespace drawbridge {

// The numbers of a list such as "0-3,8", with any spaces. An empty text is the
// empty set. Nothing unless it is such a list, of numbers below `limit`.
std::optional<std::set<int>> ParseRangeList(absl::string_view text, int limit);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_RANGE_LIST_H_

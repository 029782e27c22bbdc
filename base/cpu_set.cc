#include "base/cpu_set.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/text.h"

namespace drawbridge {

absl::StatusOr<CpuSet> ParseCpuList(absl::string_view text) {
  CpuSet cpus;
  if (absl::StripAsciiWhitespace(text).empty()) return cpus;
  int listed = 0;
  for (absl::string_view item : absl::StrSplit(text, ',')) {
    const size_t dash = item.find('-');
    int first = 0;
    int last = 0;
    // With no dash, both ends are the whole item.
    const bool is_range = absl::SimpleAtoi(item.substr(0, dash), &first) &&
                          absl::SimpleAtoi(item.substr(dash + 1), &last) &&
                          first <= last && last < kMaxCpus;
    if (is_range) listed += last - first + 1;
    if (!is_range || listed > 2 * kMaxCpus) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(text), " is not a list of CPUs below ", kMaxCpus,
                       ", such as 0-3,8"));
    }
    for (int cpu = first; cpu <= last; ++cpu) cpus.insert(cpus.end(), cpu);
  }
  return cpus;
}

std::string FormatCpuList(const CpuSet& cpus) {
  std::string text;
  for (const int cpu : cpus) {
    if (!cpus.contains(cpu - 1)) {
      absl::StrAppend(&text, text.empty() ? "" : ",", cpu);
    } else if (!cpus.contains(cpu + 1)) {
      absl::StrAppend(&text, "-", cpu);
    }
  }
  return text;
}

CpuSet Intersection(const CpuSet& a, const CpuSet& b) {
  CpuSet both;
  std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
  return both;
}

CpuSet Without(const CpuSet& a, const CpuSet& b) {
  CpuSet rest;
  std::ranges::set_difference(a, b, std::inserter(rest, rest.end()));
  return rest;
}

}  // namespace drawbridge

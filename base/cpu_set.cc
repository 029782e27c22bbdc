#include "base/cpu_set.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/range_list.h"
#include "base/text.h"

namespace drawbridge {

absl::StatusOr<CpuSet> ParseCpuList(absl::string_view text) {
  std::optional<CpuSet> cpus = ParseRangeList(text, kMaxCpus);
  if (cpus) return *std::move(cpus);
  return absl::InvalidArgumentError(
      absl::StrCat(Quoted(text), " is not a list of CPUs below ", kMaxCpus,
                   ", such as 0-3,8"));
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

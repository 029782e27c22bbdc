// Sets of CPUs or of NUMA nodes, and the kernel's list form for them.

#ifndef DRAWBRIDGE_BASE_CPU_SET_H_
#define DRAWBRIDGE_BASE_CPU_SET_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

using CpuSet = std::set<int>;

// The most that a kernel can be built for.
inline constexpr int kMaxCpus = 8192;

// "0-3,8", with any spaces. An empty text is the empty set.
absl::StatusOr<CpuSet> ParseCpuList(absl::string_view text);

// For a list that has been checked, or that the kernel wrote.
inline CpuSet CpusIn(absl::string_view text) {
  return ParseCpuList(text).value_or(CpuSet());
}

std::string FormatCpuList(const CpuSet& cpus);

CpuSet Intersection(const CpuSet& a, const CpuSet& b);
CpuSet Without(const CpuSet& a, const CpuSet& b);
inline void AddAll(const CpuSet& more, CpuSet* cpus) {
  cpus->insert(more.begin(), more.end());
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_CPU_SET_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_FINDING_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_FINDING_H_

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace drawbridge {

// One reason why a pod waits. The texts may hold anybody's bytes.
struct PodFinding {
  // For scripts; docs/why.md lists them.
  std::string cause;
  // Whole sentences.
  std::string text;
  // A line each, such as who holds which device.
  std::vector<std::string> details;
  std::string fix;
};

using PodFindings = std::vector<PodFinding>;

// "1 device", "2 devices".
std::string Counted(size_t count, absl::string_view noun);

// "a, b, c and 5 more".
std::string Listed(const std::set<std::string>& items, size_t most = 8);

// The first few of `lines`, and one that counts the rest.
std::vector<std::string> FirstLines(std::vector<std::string> lines);

// Another program's message or a user's expression, on one line and cut short.
std::string Excerpt(absl::string_view text);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_FINDING_H_

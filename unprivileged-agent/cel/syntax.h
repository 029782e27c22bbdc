#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_SYNTAX_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_SYNTAX_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "unprivileged-agent/cel/value.h"

namespace drawbridge {

// Kubernetes allows a selector no more.
inline constexpr size_t kMaxCelSize = size_t{10} * 1024;
inline constexpr int kMaxCelDepth = 100;

// A parsed CEL expression.
struct CelNode {
  enum class Kind { kLiteral, kVariable, kList, kCall, kMethod };

  Kind kind = Kind::kLiteral;
  // Of a variable, a function or an operator. Selections are calls of ".",
  // ".?", "[]" and "[?]". One "&&" or "||" has all the terms of its chain.
  std::string name;
  // A method's receiver comes first.
  std::vector<CelNode> arguments;
  CelValue literal;
  // The node's place in the text.
  size_t begin = 0;
  size_t end = 0;
  int depth = 1;
};

// Fails for syntax outside the subset. The message names it, as a noun.
absl::StatusOr<CelNode> ParseCel(absl::string_view text);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_SYNTAX_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_FUNCTIONS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_FUNCTIONS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "unprivileged-agent/cel/value.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Applies a function, a method or an operator that needs all its arguments.
// Each of them has a value, and a method's receiver comes first. The result is
// unknown for any other name, and for types that the subset leaves out.
CelValue ApplyCelFunction(const std::string& name,
                          const std::vector<CelValue>& arguments);

// Unknown unless it is a whole number of thousandths.
CelValue CelQuantity(const Json& text);

// Unknown unless it is three numbers.
CelValue CelVersion(absl::string_view text);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_FUNCTIONS_H_

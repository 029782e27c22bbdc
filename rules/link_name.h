#ifndef DRAWBRIDGE_RULES_LINK_NAME_H_
#define DRAWBRIDGE_RULES_LINK_NAME_H_

#include "absl/strings/string_view.h"
namespace drawbridge {

// Stricter than the kernel, which reads "%d" as a pattern.
bool IsLinkName(absl::string_view name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_LINK_NAME_H_

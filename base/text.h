// Handling of text that somebody else chose.

#ifndef DRAWBRIDGE_BASE_TEXT_H_
#define DRAWBRIDGE_BASE_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace drawbridge {

// `text` as printable ASCII, safe in a terminal, a log, JSON and a protobuf.
// Other bytes become \xNN, so applying it twice changes nothing more.
std::string Printable(absl::string_view text);

// Printable, in double quotes, and cut if very long.
std::string Quoted(absl::string_view text);

// "list[index]".
std::string ItemPath(absl::string_view list, size_t index);

// Shell-style matching with *, ? and [].
bool GlobMatches(const std::string& pattern, const std::string& text);

// A hash that is the same in every release.
uint32_t Fnv1a(absl::string_view text);

// Kubernetes' two kinds of name.
bool IsDnsLabel(absl::string_view text);
bool IsDnsSubdomain(absl::string_view text);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_TEXT_H_

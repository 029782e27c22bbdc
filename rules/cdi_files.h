// The files of a CDI folder that the helper and the command line read.

#ifndef DRAWBRIDGE_RULES_CDI_FILES_H_
#define DRAWBRIDGE_RULES_CDI_FILES_H_

#include <cstddef>
#include <string_view>

namespace drawbridge {

inline constexpr size_t kMaxCdiSpecSize = size_t{4} << 20;

// Whether runtimes read a file of this name, and Drawbridge did not write it.
inline bool IsVendorCdiSpec(std::string_view name) {
  return !name.starts_with("drawbridge.dra-") &&
         (name.ends_with(".json") || name.ends_with(".yaml"));
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_CDI_FILES_H_

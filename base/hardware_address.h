#ifndef DRAWBRIDGE_BASE_HARDWARE_ADDRESS_H_
#define DRAWBRIDGE_BASE_HARDWARE_ADDRESS_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace drawbridge {

// 6, 8 or 20 bytes in either case, as 02:00:5e:..., 02-00-5e-... or 0200.5e....
std::optional<std::string> ParseHardwareAddress(absl::string_view text);

// Lower-case hex with colons.
std::string FormatHardwareAddress(absl::string_view bytes);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_HARDWARE_ADDRESS_H_

#ifndef DRAWBRIDGE_BASE_HEX_H_
#define DRAWBRIDGE_BASE_HEX_H_

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

// The result is unspecified unless `hex` consists of pairs of hex digits.
inline std::string BytesFromHex(absl::string_view hex) {
// Debian 13's Abseil deprecates the only form that Debian 12's has.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return absl::HexStringToBytes(hex);
#pragma GCC diagnostic pop
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_HEX_H_

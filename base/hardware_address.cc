#include "base/hardware_address.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/hex.h"

namespace drawbridge {

std::optional<std::string> ParseHardwareAddress(absl::string_view text) {
  const size_t group_size = absl::StrContains(text, '.') ? 4 : 2;
  std::string hex;
  for (absl::string_view group : absl::StrSplit(text, absl::ByAnyChar(":-."))) {
    if (group.size() != group_size ||
        !std::ranges::all_of(group, absl::ascii_isxdigit))
      return std::nullopt;
    absl::StrAppend(&hex, group);
  }
  if (hex.size() != 12 && hex.size() != 16 && hex.size() != 40)
    return std::nullopt;
  return BytesFromHex(hex);
}

std::string FormatHardwareAddress(absl::string_view bytes) {
  return absl::StrJoin(bytes, ":", [](std::string* text, char byte) {
    absl::StrAppendFormat(text, "%02x", static_cast<uint8_t>(byte));
  });
}

}  // namespace drawbridge

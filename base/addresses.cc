#include "base/addresses.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

IpPrefix IpPrefix::Last() const {
  IpPrefix last = *this;
  for (size_t bit = length; bit < bytes.size() * 8; ++bit)
    last.bytes[bit / 8] =
        static_cast<char>(last.bytes[bit / 8] | 0x80 >> bit % 8);
  return last;
}

IpPrefix IpPrefix::Network() const {
  IpPrefix network = *this;
  int bits_left = length;
  for (char& byte : network.bytes) {
    byte = static_cast<char>(byte & (0xff00 >> std::clamp(bits_left, 0, 8)));
    bits_left -= 8;
  }
  return network;
}

std::string IpPrefix::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text = {};
  inet_ntop(family, bytes.data(), text.data(), text.size());
  return absl::StrCat(text.data(), "/", length);
}

std::optional<IpPrefix> ParseIpAddress(absl::string_view text) {
  const bool is_v6 = absl::StrContains(text, ':');
  IpPrefix address{.family = is_v6 ? AF_INET6 : AF_INET,
                   .bytes = std::string(is_v6 ? 16 : 4, '\0'),
                   .length = is_v6 ? 128 : 32};
  if (absl::StrContains(text, '\0') ||
      inet_pton(address.family, std::string(text).c_str(),
                address.bytes.data()) != 1)
    return std::nullopt;
  return address;
}

std::optional<IpPrefix> ParseIpPrefix(absl::string_view text) {
  std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits('/', 1));
  std::optional<IpPrefix> prefix = ParseIpAddress(parts.first);
  int length = 0;
  if (!prefix || !std::ranges::all_of(parts.second, absl::ascii_isdigit) ||
      !absl::SimpleAtoi(parts.second, &length) || length > prefix->length) {
    return std::nullopt;
  }
  prefix->length = length;
  return prefix;
}

}  // namespace drawbridge

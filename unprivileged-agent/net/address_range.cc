#include "unprivileged-agent/net/address_range.h"

#include <sys/socket.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>

#include "absl/functional/function_ref.h"
#include "base/addresses.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

void Increment(std::string* bytes) {
  for (char& byte : std::views::reverse(*bytes)) {
    if (++byte != 0) return;
  }
}

}  // namespace

AddressRange::AddressRange(const v1::NetConfig::AddressPool& pool)
    : first_(ParseIpPrefix(pool.subnet())->Network()),
      last_(first_.Last()),
      is_sticky_(pool.sticky()) {
  const size_t bits = last_.bytes.size() * 8;
  // A subnet of one or two addresses has no address of its own, nor a
  // broadcast.
  if (bits - first_.length >= 2) {
    Increment(&first_.bytes);
    if (last_.family == AF_INET) --last_.bytes.back();
  }
  if (!pool.first().empty()) first_.bytes = ParseIpAddress(pool.first())->bytes;
  if (!pool.last().empty()) last_.bytes = ParseIpAddress(pool.last())->bytes;
}

double AddressRange::Size() const {
  double distance = 0;
  for (size_t i = 0; i < first_.bytes.size(); ++i)
    distance = distance * 256 + static_cast<uint8_t>(last_.bytes[i]) -
               static_cast<uint8_t>(first_.bytes[i]);
  return distance + 1;
}

std::optional<IpPrefix> AddressRange::Find(
    absl::FunctionRef<bool(const IpPrefix&)> is_free) const {
  for (IpPrefix address = first_; address.bytes <= last_.bytes;
       Increment(&address.bytes)) {
    if (is_free(address)) return address;
    if (address.bytes == last_.bytes) break;
  }
  return std::nullopt;
}

}  // namespace drawbridge

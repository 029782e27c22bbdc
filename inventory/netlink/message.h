// Building and reading netlink messages. A "payload" is a message without its
// nlmsghdr: a fixed header, such as ifinfomsg, and then attributes.

#ifndef DRAWBRIDGE_INVENTORY_NETLINK_MESSAGE_H_
#define DRAWBRIDGE_INVENTORY_NETLINK_MESSAGE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace drawbridge {

template <typename T>
absl::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// Copies `bytes` into a T. If they are too few, the rest of it is zero.
template <typename T>
T FromBytes(absl::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(value));
  return value;
}

// One attribute with its header, to go inside another.
std::string EncodeAttribute(int type, absl::string_view bytes);

// The value of each attribute, for a list in which they all have one type.
std::vector<absl::string_view> SplitAttributes(absl::string_view bytes);

// IFLA_GSO_IPV4_MAX_SIZE and so on, which older headers lack.
inline constexpr int kGsoIpv4MaxSize = 63;
inline constexpr int kGroIpv4MaxSize = 64;
inline constexpr int kNetnsImmutable = 67;

class NetlinkRequest {
 public:
  // `start` is the fixed header, or a whole payload.
  NetlinkRequest(int type, int flags, absl::string_view start);

  NetlinkRequest& Put(int type, absl::string_view bytes);
  NetlinkRequest& PutU32(int type, uint32_t value) {
    return Put(type, BytesOf(value));
  }
  NetlinkRequest& PutText(int type, const std::string& text) {
    return Put(type, {text.c_str(), text.size() + 1});
  }

  int type() const { return type_; }
  int flags() const { return flags_; }
  const std::string& payload() const { return payload_; }

 private:
  int type_;
  int flags_;
  std::string payload_;
};

// A view of attributes; the bytes must outlive it. A missing one reads as empty
// or zero.
class Attributes {
 public:
  explicit Attributes(absl::string_view bytes);

  template <typename Header>
  static Attributes After(absl::string_view payload) {
    return Attributes(payload.substr(
        std::min(payload.size(), (sizeof(Header) + 3) & ~size_t{3})));
  }

  bool Has(int type) const { return values_.contains(type); }
  absl::string_view Bytes(int type) const;
  uint8_t U8(int type) const { return FromBytes<uint8_t>(Bytes(type)); }
  uint32_t U32(int type) const { return FromBytes<uint32_t>(Bytes(type)); }
  int32_t S32(int type) const { return FromBytes<int32_t>(Bytes(type)); }
  std::string Text(int type) const;
  Attributes Nested(int type) const { return Attributes(Bytes(type)); }
  const std::map<int, absl::string_view>& all() const { return values_; }
  // Encodes the attributes again, except those of the types `left_out`.
  std::string Without(std::initializer_list<int> left_out) const;

 private:
  std::map<int, absl::string_view> values_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NETLINK_MESSAGE_H_

#include "inventory/netlink/message.h"

#include <netlink/attr.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "glog/logging.h"

namespace drawbridge {

NetlinkRequest::NetlinkRequest(int type, int flags, absl::string_view start)
    : type_(type), flags_(flags), payload_(start) {
  payload_.resize(NLMSG_ALIGN(payload_.size()));
}

NetlinkRequest& NetlinkRequest::Put(int type, absl::string_view bytes) {
  payload_ += EncodeAttribute(type, bytes);
  return *this;
}

std::string EncodeAttribute(int type, absl::string_view bytes) {
  CHECK(sizeof(nlattr) + bytes.size() <= UINT16_MAX);
  const nlattr header{
      .nla_len = static_cast<uint16_t>(sizeof(nlattr) + bytes.size()),
      .nla_type = static_cast<uint16_t>(type)};
  return absl::StrCat(
      BytesOf(header), bytes,
      std::string(nla_padlen(static_cast<int>(bytes.size())), '\0'));
}

std::vector<absl::string_view> SplitAttributes(absl::string_view bytes) {
  std::vector<absl::string_view> values;
  int left = static_cast<int>(bytes.size());
  for (const auto* at = reinterpret_cast<const nlattr*>(bytes.data());
       nla_ok(at, left); at = nla_next(at, &left))
    values.emplace_back(static_cast<const char*>(nla_data(at)), nla_len(at));
  return values;
}

Attributes::Attributes(absl::string_view bytes) {
  int left = static_cast<int>(bytes.size());
  for (const auto* at = reinterpret_cast<const nlattr*>(bytes.data());
       nla_ok(at, left); at = nla_next(at, &left)) {
    values_[nla_type(at)] =
        absl::string_view(static_cast<const char*>(nla_data(at)), nla_len(at));
  }
}

absl::string_view Attributes::Bytes(int type) const {
  auto found = values_.find(type);
  return found == values_.end() ? "" : found->second;
}

std::string Attributes::Without(std::initializer_list<int> left_out) const {
  std::string encoded;
  for (const auto& [type, bytes] : values_) {
    if (std::ranges::count(left_out, type) == 0)
      encoded += EncodeAttribute(type, bytes);
  }
  return encoded;
}

std::string Attributes::Text(int type) const {
  absl::string_view bytes = Bytes(type);
  return std::string(bytes.substr(0, bytes.find('\0')));
}

}  // namespace drawbridge

#include "privileged-helper/netlink/message.h"

#include <netlink/attr.h>
#include <netlink/msg.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "glog/logging.h"

namespace drawbridge {
namespace {

// Room for the largest message that the kernel sends in a dump.
constexpr size_t kMaxRequestSize = 32768;

}  // namespace

NetlinkRequest::NetlinkRequest(int type, int flags, absl::string_view start)
    : message_(nlmsg_alloc_size(kMaxRequestSize), nlmsg_free) {
  CHECK(message_ != nullptr &&
        nlmsg_put(get(), NL_AUTO_PORT, NL_AUTO_SEQ, type, 0, flags) != nullptr);
  CHECK(nlmsg_append(get(), const_cast<char*>(start.data()), start.size(),
                     NLMSG_ALIGNTO) == 0);
}

NetlinkRequest& NetlinkRequest::Put(int type, absl::string_view bytes) {
  CHECK(nla_put(get(), type, static_cast<int>(bytes.size()), bytes.data()) ==
        0);
  return *this;
}

std::string EncodeAttribute(int type, absl::string_view bytes) {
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

std::string Attributes::Text(int type) const {
  absl::string_view bytes = Bytes(type);
  return std::string(bytes.substr(0, bytes.find('\0')));
}

}  // namespace drawbridge

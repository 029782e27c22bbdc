#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_ADDRESS_RANGE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_ADDRESS_RANGE_H_

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "base/addresses.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// The addresses of a pool that has passed CheckNetConfig, in order. Unless the
// pool says otherwise, that leaves out the subnet's own and its broadcast.
class AddressRange {
 public:
  explicit AddressRange(const v1::NetConfig::AddressPool& pool);

  // The first that `is_free` accepts, with the subnet's length.
  std::optional<IpPrefix> Find(
      absl::FunctionRef<bool(const IpPrefix&)> is_free) const;

  // How many addresses it has. No integer holds that of every IPv6 range.
  double Size() const;

  const IpPrefix& first() const { return first_; }
  bool is_sticky() const { return is_sticky_; }

  bool Contains(const IpPrefix& address) const {
    return address.family == first_.family && first_.bytes <= address.bytes &&
           address.bytes <= last_.bytes;
  }

  std::string ToString() const {
    return absl::StrCat(first_.Address(), " to ", last_.Address());
  }

 private:
  IpPrefix first_;
  IpPrefix last_;
  bool is_sticky_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_ADDRESS_RANGE_H_

#include "privileged-helper/node/network/ethtool_settings.h"

#include <linux/ethtool.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/netlink/ethtool.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {
namespace {

using Switches = google::protobuf::Map<std::string, bool>;

// The names of an ETH_SS_* set; none if the driver has no such set.
std::vector<std::string> Names(const Ethtool& ethtool, uint32_t set) {
  // sset_mask has 64 bits, so it is copied in to suit either byte order.
  EthtoolWords ask(5, 0);
  ask[0] = ETHTOOL_GSSET_INFO;
  const uint64_t mask = uint64_t{1} << set;
  std::memcpy(&ask[2], &mask, sizeof(mask));
  const uint32_t count = ethtool.Call(ask).value_or(ask)[4];
  // Spare room, since the kernel writes as many as there are by then.
  const absl::StatusOr<EthtoolWords> answer = ethtool.Call(
      {ETHTOOL_GSTRINGS, set, count},
      sizeof(ethtool_gstrings) + (count + size_t{256}) * ETH_GSTRING_LEN);
  std::vector<std::string> names;
  for (size_t i = 0; answer.ok() && i < count; ++i) {
    const char* name =
        reinterpret_cast<const char*>(&(*answer)[3]) + i * ETH_GSTRING_LEN;
    names.emplace_back(name, strnlen(name, ETH_GSTRING_LEN));
  }
  return names;
}

// Each wanted bit's value. An exact name overrides a glob that covers it.
absl::StatusOr<std::map<size_t, bool>> Resolve(
    const std::string& field, const Switches& wanted,
    const std::vector<std::string>& names) {
  std::map<size_t, bool> bits;
  for (const auto& [pattern, on] :
       std::map<std::string, bool>(wanted.begin(), wanted.end())) {
    bool is_known = false;
    for (size_t bit = 0; bit < names.size(); ++bit) {
      if (names[bit].empty() || !GlobMatches(pattern, names[bit])) continue;
      is_known = true;
      bits[bit] = wanted.contains(names[bit]) ? wanted.at(names[bit]) : on;
    }
    if (!is_known)
      return absl::InvalidArgumentError(
          absl::StrCat(field, ": this link has no ", Quoted(pattern)));
  }
  return bits;
}

absl::StatusOr<EthtoolWords> FeatureChange(const Ethtool& ethtool,
                                           const Switches& wanted) {
  const std::vector<std::string> names = Names(ethtool, ETH_SS_FEATURES);
  ASSIGN_OR_RETURN(const auto bits, Resolve("ethtool.features", wanted, names));
  ASSIGN_OR_RETURN(const EthtoolWords now, ethtool.Features());
  EthtoolWords change = {ETHTOOL_SFEATURES, now[1]};
  change.resize(2 + size_t{2} * now[1]);
  for (const auto& [bit, on] : bits) {
    const size_t block = bit / 32;
    const uint32_t mask = 1U << bit % 32;
    if ((FeatureWord(now, block, kAvailable) & mask) != 0) {
      change[2 + 2 * block] |= mask;
      change[3 + 2 * block] |= on ? mask : 0;
    } else if (wanted.contains(names[bit]) &&
               on != ((FeatureWord(now, block, kActive) & mask) != 0)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "ethtool.features: this link cannot change ", names[bit]));
    }
  }
  return change;
}

}  // namespace

absl::Status ApplyEthtool(const NetlinkSocket& socket, const std::string& link,
                          const v1::NetSettings::Ethtool& wanted) {
  if (wanted.features().empty() && wanted.private_flags().empty())
    return absl::OkStatus();
  const Ethtool ethtool(socket, link);
  std::vector<std::string> flag_names = Names(ethtool, ETH_SS_PRIV_FLAGS);
  flag_names.resize(32);
  ASSIGN_OR_RETURN(
      const auto flag_bits,
      Resolve("ethtool.privateFlags", wanted.private_flags(), flag_names));
  ASSIGN_OR_RETURN(const EthtoolWords change,
                   FeatureChange(ethtool, wanted.features()));
  RETURN_IF_ERROR(WithContext(ethtool.Call(change).status(),
                              "the driver refused the features"));
  if (flag_bits.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(EthtoolWords flags, ethtool.Call({ETHTOOL_GPFLAGS, 0}));
  for (const auto& [bit, on] : flag_bits)
    flags[1] = on ? flags[1] | 1U << bit : flags[1] & ~(1U << bit);
  return WithContext(ethtool.Call({ETHTOOL_SPFLAGS, flags[1]}).status(),
                     "the driver refused the private flags");
}

}  // namespace drawbridge

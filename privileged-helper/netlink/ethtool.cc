#include "privileged-helper/netlink/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {
namespace {

// Every ethtool structure starts with its command, and is made of such words.
using Words = std::vector<uint32_t>;
using Switches = google::protobuf::Map<std::string, bool>;

// Settings that are written just as they are read.
struct Plain {
  uint32_t get;
  uint32_t set;
  size_t size;
};
constexpr std::array kPlainSettings = {
    Plain{ETHTOOL_GPFLAGS, ETHTOOL_SPFLAGS, sizeof(ethtool_value)},
    Plain{ETHTOOL_GMSGLVL, ETHTOOL_SMSGLVL, sizeof(ethtool_value)},
    Plain{ETHTOOL_GCHANNELS, ETHTOOL_SCHANNELS, sizeof(ethtool_channels)},
    Plain{ETHTOOL_GRINGPARAM, ETHTOOL_SRINGPARAM, sizeof(ethtool_ringparam)},
    Plain{ETHTOOL_GCOALESCE, ETHTOOL_SCOALESCE, sizeof(ethtool_coalesce)},
    Plain{ETHTOOL_GPAUSEPARAM, ETHTOOL_SPAUSEPARAM,
          sizeof(ethtool_pauseparam)}};

// The words of ethtool_get_features_block.
enum FeatureField {
  kAvailable,
  kRequested,
  kActive,
  kNeverChanged,
  kFeatureFields
};

uint32_t FeatureWord(const Words& features, size_t block, FeatureField field) {
  return features.at(2 + block * kFeatureFields + field);
}

class Ethtool {
 public:
  Ethtool(const NetlinkSocket& socket, std::string link)
      : fd_(socket.fd()), link_(std::move(link)) {}

  // `words` is padded to `size` bytes for the answer.
  absl::StatusOr<Words> Call(Words words, size_t size = 0) const {
    words.resize(std::max(words.size(), size / sizeof(uint32_t)));
    ifreq request{};
    link_.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = reinterpret_cast<char*>(words.data());
    if (ioctl(fd_, SIOCETHTOOL, &request) < 0) return ErrnoStatus("ethtool");
    return words;
  }

  // None if the driver has no such set.
  std::vector<std::string> Names(uint32_t set) const {
    // Both masks are 64 bits, and the same in either byte order once copied.
    Words ask(5, 0);
    ask[0] = ETHTOOL_GSSET_INFO;
    const uint64_t mask = uint64_t{1} << set;
    std::memcpy(&ask[2], &mask, sizeof(mask));
    const uint32_t count = Call(ask).value_or(ask)[4];
    // Spare room, since the kernel writes as many as there are by then.
    const absl::StatusOr<Words> answer = Call(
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

  absl::StatusOr<Words> Features() const {
    ASSIGN_OR_RETURN(const Words sized, Call({ETHTOOL_GFEATURES, 0}));
    return Call(sized, sizeof(ethtool_gfeatures) +
                           sized[1] * sizeof(ethtool_get_features_block));
  }

 private:
  int fd_;
  std::string link_;
};

// Each wanted bit's value. A name counts for more than a glob that covers it.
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

absl::StatusOr<Words> FeatureChange(const Ethtool& ethtool,
                                    const Switches& wanted) {
  const std::vector<std::string> names = ethtool.Names(ETH_SS_FEATURES);
  ASSIGN_OR_RETURN(const auto bits, Resolve("ethtool.features", wanted, names));
  ASSIGN_OR_RETURN(const Words now, ethtool.Features());
  Words change = {ETHTOOL_SFEATURES, now[1]};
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

std::string ToBytes(const Words& words) {
  return {reinterpret_cast<const char*>(words.data()),
          words.size() * sizeof(uint32_t)};
}

Words ToWords(const std::string& bytes) {
  Words words(bytes.size() / sizeof(uint32_t));
  bytes.copy(reinterpret_cast<char*>(words.data()),
             words.size() * sizeof(uint32_t));
  return words;
}

}  // namespace

absl::Status ApplyEthtool(const NetlinkSocket& socket, const std::string& link,
                          const v1::NetSettings::Ethtool& wanted) {
  if (wanted.features().empty() && wanted.private_flags().empty())
    return absl::OkStatus();
  const Ethtool ethtool(socket, link);
  std::vector<std::string> flag_names = ethtool.Names(ETH_SS_PRIV_FLAGS);
  flag_names.resize(32);
  ASSIGN_OR_RETURN(
      const auto flag_bits,
      Resolve("ethtool.privateFlags", wanted.private_flags(), flag_names));
  ASSIGN_OR_RETURN(const Words change,
                   FeatureChange(ethtool, wanted.features()));
  RETURN_IF_ERROR(WithContext(ethtool.Call(change).status(),
                              "the driver refused the features"));
  if (flag_bits.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(Words flags, ethtool.Call({ETHTOOL_GPFLAGS, 0}));
  for (const auto& [bit, on] : flag_bits)
    flags[1] = on ? flags[1] | 1U << bit : flags[1] & ~(1U << bit);
  return WithContext(ethtool.Call({ETHTOOL_SPFLAGS, flags[1]}).status(),
                     "the driver refused the private flags");
}

EthtoolSnapshot TakeEthtoolSnapshot(const NetlinkSocket& socket,
                                    const std::string& link) {
  const Ethtool ethtool(socket, link);
  EthtoolSnapshot snapshot;
  for (const Plain& setting : kPlainSettings) {
    if (const absl::StatusOr<Words> words =
            ethtool.Call({setting.get}, setting.size);
        words.ok())
      snapshot[setting.get] = ToBytes(*words);
  }
  if (const absl::StatusOr<Words> words = ethtool.Features(); words.ok())
    snapshot[ETHTOOL_GFEATURES] = ToBytes(*words);
  return snapshot;
}

absl::Status RestoreEthtool(const NetlinkSocket& socket,
                            const std::string& link,
                            const EthtoolSnapshot& snapshot) {
  const Ethtool ethtool(socket, link);
  EthtoolSnapshot now = TakeEthtoolSnapshot(socket, link);
  // Empty unless the setting has changed.
  auto before = [&](uint32_t get) {
    const bool differs = snapshot.contains(get) &&
                         snapshot.at(get).size() == now[get].size() &&
                         snapshot.at(get) != now[get];
    return differs ? ToWords(snapshot.at(get)) : Words();
  };
  absl::Status status;
  for (const Plain& setting : kPlainSettings) {
    Words words = before(setting.get);
    if (words.empty()) continue;
    words[0] = setting.set;
    status.Update(ethtool.Call(words).status());
  }
  if (const Words features = before(ETHTOOL_GFEATURES); !features.empty()) {
    Words change = {ETHTOOL_SFEATURES, ToWords(now[ETHTOOL_GFEATURES])[1]};
    for (size_t block = 0; block < change[1]; ++block)
      change.insert(change.end(), {FeatureWord(features, block, kAvailable),
                                   FeatureWord(features, block, kRequested)});
    status.Update(ethtool.Call(change).status());
  }
  return WithContext(status, "restore the driver's settings");
}

}  // namespace drawbridge

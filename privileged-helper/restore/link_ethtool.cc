#include "privileged-helper/restore/link_ethtool.h"

#include <linux/ethtool.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/netlink/ethtool.h"

namespace drawbridge {
namespace {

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

std::string ToBytes(const EthtoolWords& words) {
  return {reinterpret_cast<const char*>(words.data()),
          words.size() * sizeof(uint32_t)};
}

EthtoolWords ToWords(const std::string& bytes) {
  EthtoolWords words(bytes.size() / sizeof(uint32_t));
  bytes.copy(reinterpret_cast<char*>(words.data()),
             words.size() * sizeof(uint32_t));
  return words;
}

}  // namespace

EthtoolSnapshot TakeEthtoolSnapshot(const NetlinkSocket& socket,
                                    const std::string& link) {
  const Ethtool ethtool(socket, link);
  EthtoolSnapshot snapshot;
  for (const Plain& setting : kPlainSettings) {
    if (const absl::StatusOr<EthtoolWords> words =
            ethtool.Call({setting.get}, setting.size);
        words.ok())
      snapshot[setting.get] = ToBytes(*words);
  }
  if (const absl::StatusOr<EthtoolWords> words = ethtool.Features(); words.ok())
    snapshot[ETHTOOL_GFEATURES] = ToBytes(*words);
  return snapshot;
}

absl::Status RestoreEthtool(const NetlinkSocket& socket,
                            const std::string& link,
                            const EthtoolSnapshot& snapshot) {
  const Ethtool ethtool(socket, link);
  EthtoolSnapshot now = TakeEthtoolSnapshot(socket, link);
  // The snapshot's value of a setting; empty unless the setting has changed.
  auto before = [&](uint32_t get) {
    const bool differs = snapshot.contains(get) &&
                         snapshot.at(get).size() == now[get].size() &&
                         snapshot.at(get) != now[get];
    return differs ? ToWords(snapshot.at(get)) : EthtoolWords();
  };
  absl::Status status;
  for (const Plain& setting : kPlainSettings) {
    EthtoolWords words = before(setting.get);
    if (words.empty()) continue;
    words[0] = setting.set;
    status.Update(ethtool.Call(words).status());
  }
  if (const EthtoolWords features = before(ETHTOOL_GFEATURES);
      !features.empty()) {
    EthtoolWords change = {ETHTOOL_SFEATURES,
                           ToWords(now[ETHTOOL_GFEATURES])[1]};
    for (size_t block = 0; block < change[1]; ++block)
      change.insert(change.end(), {FeatureWord(features, block, kAvailable),
                                   FeatureWord(features, block, kRequested)});
    status.Update(ethtool.Call(change).status());
  }
  return WithContext(status, "restore the driver's settings");
}

}  // namespace drawbridge

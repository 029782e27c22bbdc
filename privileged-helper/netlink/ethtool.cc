#include "privileged-helper/netlink/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "base/status.h"

namespace drawbridge {

absl::StatusOr<EthtoolWords> Ethtool::Call(EthtoolWords words,
                                           size_t size) const {
  words.resize(std::max(words.size(), size / sizeof(uint32_t)));
  ifreq request{};
  link_.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(words.data());
  if (ioctl(fd_, SIOCETHTOOL, &request) < 0) return ErrnoStatus("ethtool");
  return words;
}

absl::StatusOr<EthtoolWords> Ethtool::Features() const {
  ASSIGN_OR_RETURN(const EthtoolWords sized, Call({ETHTOOL_GFEATURES, 0}));
  return Call(sized, sizeof(ethtool_gfeatures) +
                         sized[1] * sizeof(ethtool_get_features_block));
}

}  // namespace drawbridge

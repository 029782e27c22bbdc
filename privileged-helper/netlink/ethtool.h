#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_ETHTOOL_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_ETHTOOL_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {

// An ethtool structure: 32-bit words, of which the first is the command.
using EthtoolWords = std::vector<uint32_t>;

// The words of ethtool_get_features_block.
enum FeatureField {
  kAvailable,
  kRequested,
  kActive,
  kNeverChanged,
  kFeatureFields
};

inline uint32_t FeatureWord(const EthtoolWords& features, size_t block,
                            FeatureField field) {
  return features.at(2 + block * kFeatureFields + field);
}

// The ethtool ioctl, for one link.
class Ethtool {
 public:
  // `socket` gives only the network namespace, and must outlive this.
  Ethtool(const NetlinkSocket& socket, std::string link)
      : fd_(socket.fd()), link_(std::move(link)) {}

  // `words` is padded to `size` bytes for the answer.
  absl::StatusOr<EthtoolWords> Call(EthtoolWords words, size_t size = 0) const;

  // The answer to ETHTOOL_GFEATURES.
  absl::StatusOr<EthtoolWords> Features() const;

 private:
  int fd_;
  std::string link_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_ETHTOOL_H_

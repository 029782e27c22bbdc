#ifndef DRAWBRIDGE_FRONT_DESCRIPTORS_H_
#define DRAWBRIDGE_FRONT_DESCRIPTORS_H_

#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
namespace drawbridge {

struct Delivery {
  std::string text;
  std::vector<UniqueFd> fds;
};

// Waits for the root process's next message on a SOCK_SEQPACKET socket. Returns
// nullopt once the root process has hung up.
std::optional<Delivery> ReceiveDelivery(int socket);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_FRONT_DESCRIPTORS_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_SEAT_ORDER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_SEAT_ORDER_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "proto/device.pb.h"

namespace drawbridge {

// The scheduler takes the first device that fits, and the nodes of one host
// cannot see each other's choices. So each offers the host's devices in an
// order of its own.

// A device that is granted still shows the seat of that time.
inline uint32_t SeatOf(const v1::NetDeviceList& list) {
  for (const v1::NetDevice& device : list.devices()) {
    if (device.origin() == v1::NetDevice::HOST &&
        (device.granted_shares().empty() || device.has_children()))
      return device.seat();
  }
  return 0;
}

// Seats 0 and 1 start at the two ends, and so meet only at the last device that
// fits both. Each further pair starts in the middle of the widest gap, in both
// directions.
template <typename Item>
void ArrangeBySeat(uint32_t seat, std::vector<Item>* items) {
  double start = 0;
  double step = 0.5;
  for (uint32_t pair = seat / 2; pair != 0; pair /= 2, step /= 2)
    start += step * (pair % 2);
  std::ranges::rotate(
      *items, items->begin() + static_cast<ptrdiff_t>(
                                   start * static_cast<double>(items->size())));
  if (seat % 2 == 1) std::ranges::reverse(*items);
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_SEAT_ORDER_H_

// What can be done with each part of a device.

#ifndef DRAWBRIDGE_BASE_DEVICE_PARTS_H_
#define DRAWBRIDGE_BASE_DEVICE_PARTS_H_

#include <string>

#include "base/text.h"
#include "proto/device.pb.h"

namespace drawbridge {

inline constexpr char kRepresentor[] = "a representor";

inline bool CanMoveLink(const v1::Device& device) {
  return device.has_link() && device.link_stays().empty();
}

// A pod gets the link itself, or a child of it.
inline bool ComesWithLink(const v1::Device& device) {
  return CanMoveLink(device) || device.has_children();
}

inline bool HasUsableRdma(const v1::Device& device) {
  return device.has_rdma() && device.rdma().unusable().empty();
}

inline bool CanMoveRdma(const v1::Device& device) {
  return HasUsableRdma(device) && device.rdma().exclusive();
}

// Whether NVIDIA's own kernel driver serves it, which is of no use without the
// libraries of the same version.
inline bool HasNvidiaNode(const v1::Gpu& gpu) {
  return !gpu.nodes().empty() && gpu.nodes(0).starts_with("/dev/nvidia");
}

// "mlx5_0" or "lab0", for messages.
inline std::string KernelName(const v1::Device& device) {
  return Printable(device.has_rdma() ? device.rdma().name()
                                     : device.link().name());
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_DEVICE_PARTS_H_

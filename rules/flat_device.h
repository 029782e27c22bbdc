// Converts devices to and from their released encoding; see flat_device.proto.

#ifndef DRAWBRIDGE_RULES_FLAT_DEVICE_H_
#define DRAWBRIDGE_RULES_FLAT_DEVICE_H_

#include "proto/device.pb.h"
#include "proto/flat_device.pb.h"
#include "proto/helper.pb.h"
namespace drawbridge {

v1::DeviceList Flatten(const v1::Inventory& inventory);
v1::Inventory Unflatten(const v1::DeviceList& list);

v1::FlatDevice Flatten(const v1::Device& device);

// The device that a grant of `family` has for `asked`.
v1::Device Unflatten(const v1::FlatDevice& flat, v1::Family family,
                     const v1::DeviceGrant& asked);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_FLAT_DEVICE_H_

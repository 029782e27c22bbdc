#ifndef DRAWBRIDGE_SETTINGS_VENDOR_CDI_H_
#define DRAWBRIDGE_SETTINGS_VENDOR_CDI_H_

#include <set>
#include <string>
#include <vector>

#include "proto/device.pb.h"

namespace drawbridge {

// "KIND=NAME" of the device that stands for `gpu` alone in a vendor's own CDI
// spec; "" if there is none. Later `folders` win, as in the runtime.
//
// A device is known by its nodes, and among equals by its UUID; never by an
// index, which need not mean the same GPU. `other_nodes` are the other GPUs'
// own.
std::string FindVendorCdiDevice(
    const std::vector<std::string>& folders,
    const google::protobuf::RepeatedPtrField<std::string>& kinds,
    const v1::Gpu& gpu, const std::set<std::string>& other_nodes);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_VENDOR_CDI_H_

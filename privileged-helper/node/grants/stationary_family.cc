#include "privileged-helper/node/grants/stationary_family.h"

#include <algorithm>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/folder_watch.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "rules/unavailable_device.h"

namespace drawbridge {

void WatchStationaryFamilies(const StationaryFamilies& families,
                             ChangeSignal* changes,
                             const std::stop_token& stop) {
  const StopEvent stopped(stop);
  const FolderWatch watch;
  while (!stop.stop_requested()) {
    bool has_changed = watch.Drain();
    for (const auto& [id, family] : families) {
      // A new folder can have filled up before it was watched.
      for (std::vector<std::string> watched = {""};
           watched != family->Folders();) {
        watched = family->Folders();
        for (const std::string& folder : watched) watch.Add(folder);
        has_changed |= family->Rescan();
      }
    }
    if (has_changed) changes->Notify();
    // A change of the node's cgroup sends no event.
    stopped.WaitForInput(watch.fd(), absl::Seconds(10));
  }
}

absl::StatusOr<v1::Device> FindOffered(const v1::DeviceList& list,
                                       const v1::DeviceGrant& wanted) {
  auto device =
      std::ranges::find(list.devices(), wanted.device_id(), &v1::Device::id);
  if (device == list.devices().end() || !device->withheld().empty())
    return AbsentDeviceError(list, wanted.device_id());
  if (wanted.share() > device->shares() ||
      (wanted.share() == 0 && device->shares() > 0))
    return absl::FailedPreconditionError(
        absl::StrCat("this node now offers ", Quoted(device->id()), " in ",
                     device->shares(), " shares"));
  return *device;
}

}  // namespace drawbridge

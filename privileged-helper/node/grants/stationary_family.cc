#include "privileged-helper/node/grants/stationary_family.h"

#include <stop_token>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/folder_watch.h"
#include "base/unix_socket.h"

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

}  // namespace drawbridge

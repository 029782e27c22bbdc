#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_SLICE_PUBLISHER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_SLICE_PUBLISHER_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/change_signal.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/slices/claims_for_all.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {

// Keeps one pool's ResourceSlices equal to its devices, whoever else changes or
// deletes them, which FollowNodeSlices tells it. The slices stay when it stops.
class SlicePublisher {
 public:
  // `on_new_server` is called, from another thread, when the watch has had to
  // start afresh, as it does after the API server's upgrade.
  SlicePublisher(
      ApiClient* client, std::string driver, std::string node_name,
      std::function<void()> on_new_server = [] {});

  // Entries of spec.devices, and the pool's annotations. Nothing is written
  // before the first call.
  void SetDevices(const std::vector<Json>& devices,
                  std::map<std::string, std::string> annotations = {});

  // The entry of one of the driver's devices; null if there is none. The API
  // server is asked about another pool, and about what SetDevices has not had.
  absl::StatusOr<Json> FindDevice(const std::string& pool,
                                  const std::string& name) const;

  // What a watch of the node's slices reports, also about other drivers. For
  // one thread at a time.
  void OnSlicesListed();
  void OnSliceEvent(const std::string& type, const Json& slice);

  // Whether the last attempt to bring the slices up to date succeeded.
  bool is_current() const { return is_current_; }

  // The device fields that the cluster has dropped because their gates were
  // off, and whether it is still known to.
  std::map<std::string, bool> dropped_fields() const;

 private:
  // What the watch saw of one slice.
  struct Sighting {
    std::string name;
    std::string version;
    bool deleted = false;
  };

  // Devices and slices are kept as JSON text, a tenth of the size of its tree.
  struct DeviceText {
    std::string name;
    std::string json;

    bool operator==(const DeviceText&) const = default;
  };
  struct SliceText {
    std::string version;
    std::string json;
  };

  void Run(const std::stop_token& stop);
  absl::Status Sync();
  void WatchClaimsIf(bool has_taints);
  bool IsNews(const Sighting& sighting) const;
  absl::Status Reload();
  void Remember(const Json& slice);
  absl::Status Write(const Json& slice);

  ApiClient* client_;
  const std::function<void()> on_new_server_;
  bool has_listed_ = false;
  ChangeSignal changes_;
  std::atomic<bool> is_current_ = false;

  // These belong to the writing thread. `known_` comes only from lists and our
  // own writes, so a watch that lags cannot mislead it.
  Pool pool_;
  std::optional<std::map<std::string, SliceText>> known_;
  int64_t generation_ = 0;
  // Only while a device has a taint.
  std::optional<ClaimsForAll> claims_for_all_;

  mutable absl::Mutex mutex_;
  std::optional<std::vector<DeviceText>> devices_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> annotations_ ABSL_GUARDED_BY(mutex_);
  std::vector<Sighting> sightings_ ABSL_GUARDED_BY(mutex_);
  bool watch_restarted_ ABSL_GUARDED_BY(mutex_) = false;
  std::map<std::string, bool> dropped_fields_ ABSL_GUARDED_BY(mutex_);

  std::jthread writer_;
};

// Runs one watch for all the publishers of a node, until stopped.
void FollowNodeSlices(ApiClient* client, const std::string& node_name,
                      const std::vector<SlicePublisher*>& publishers,
                      const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_SLICE_PUBLISHER_H_

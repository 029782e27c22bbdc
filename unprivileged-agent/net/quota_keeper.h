#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_QUOTA_KEEPER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_QUOTA_KEEPER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "proto/device.pb.h"
#include "unprivileged-agent/claims/node_pods.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/net/quota_choice.h"

namespace drawbridge {

// Holds a node's offers to its user's quota. While a pod waits that might want
// what is withheld, it gives the other devices their turn, or tells the pod of
// the quota.
class QuotaKeeper {
 public:
  struct Parts {
    ApiClient* api;
    const NodePods* pods;
    const DeviceNames* names;
    // Gets each list with the choice applied, one at a time.
    std::function<void(const v1::NetDeviceList&, const QuotaChoice::Outcome&)>
        publish;
  };

  QuotaKeeper(Parts parts, std::string driver, std::string node_name)
      : parts_(std::move(parts)),
        driver_(std::move(driver)),
        node_name_(std::move(node_name)) {}

  void OnDevices(const v1::NetDeviceList& list);

 private:
  struct Waiting {
    int64_t wanted = 0;
    absl::Time since;
    absl::Time next_look = absl::InfinitePast();
    bool is_told = false;
  };

  void Publish() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Run(const std::stop_token& stop);
  bool MindWaitingPods(const std::vector<Json>& unbound,
                       const QuotaChoice::Outcome& outcome);
  // Of those that may be ours, and are not allocated yet. None if it is for
  // other nodes.
  absl::StatusOr<int64_t> DevicesWanted(const Json& pod) const;
  absl::StatusOr<std::set<QuotaChoice::Key>> Allocated() const;

  const Parts parts_;
  const std::string driver_;
  const std::string node_name_;

  ChangeSignal changes_;
  absl::Mutex mutex_;
  v1::NetDeviceList list_ ABSL_GUARDED_BY(mutex_);
  QuotaChoice choice_ ABSL_GUARDED_BY(mutex_);
  QuotaChoice::Outcome outcome_ ABSL_GUARDED_BY(mutex_);

  // By the pod's uid. It belongs to the thread, which starts when a quota first
  // counts.
  std::map<std::string, Waiting> waiting_;
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_QUOTA_KEEPER_H_

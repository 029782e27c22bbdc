#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_REPORTER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_REPORTER_H_

#include <map>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Ends the message about a device that has been taken, removed or lost.
inline constexpr char kUnavailableAdvice[] =
    ". A pod that a controller owns is replaced once none of its containers "
    "runs. For any other, delete the pod and create it again to get another "
    "device";

// Tells users how their claims are doing, in each claim's status and in events.
// Writes happen in the background, and are repeated while the API server is
// away. Safe from any thread.
class ClaimReporter {
 public:
  ClaimReporter(ApiClient* client, const DeviceFamily* family,
                std::string node_name);

  // Reports what has changed since the last list.
  void OnGrants(const v1::GrantList& list);

  void OnPrepareFailed(const Allocation& allocation, const absl::Status& cause,
                       bool is_unavailable);

  // Sends an event about a prepare that goes ahead all the same.
  void OnWarning(const Allocation& allocation, const std::string& reason,
                 const std::string& message);

 private:
  struct Report {
    Allocation allocation;
    // Of the Ready condition. With no reason, the status is cleared.
    std::string reason;
    std::string message;
    absl::Time time;
    // Has the attached devices' details.
    v1::GrantStatus grant;
    // Events go to the claim and the allocation's pods.
    bool is_failure = false;
    // The controller is to replace those pods.
    bool is_unavailable = false;
    // Those pods have only just been given the devices.
    bool is_first = false;
    // It leaves the claim's status alone.
    bool is_only_event = false;
  };

  void Enqueue(Report report) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Run(const std::stop_token& stop);
  absl::Status Send(const Report& report) const;
  Json StatusOf(const Report& report) const;

  ApiClient* client_;
  const DeviceFamily* family_;
  const std::string node_name_;
  ChangeSignal changes_;
  absl::Mutex mutex_;
  // Both are by claim uid. A newer report replaces one that is still waiting.
  std::map<std::string, v1::GrantStatus> reported_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Report> waiting_ ABSL_GUARDED_BY(mutex_);
  // Started by the first report, since most nodes use few of the drivers.
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_REPORTER_H_

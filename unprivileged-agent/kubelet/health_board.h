#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_HEALTH_BOARD_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_HEALTH_BOARD_H_

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "base/change_signal.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/impl/service_type.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

// The health of one pool's devices, for the kubelet to show in pods' statuses.
// Safe from any thread.
class HealthBoard {
 public:
  explicit HealthBoard(std::string pool) : pool_(std::move(pool)) {}

  void Set(const std::vector<Offer>& offers);

  // What pods find, by the device's name; empty for no trouble. It counts for
  // more than an offer, and also where there is none.
  void SetInUse(std::map<std::string, std::string> trouble_by_name);

  // It must not outlive the board. `stop` ends its streams.
  std::unique_ptr<grpc::Service> MakeService(const std::stop_token& stop);

 private:
  class Service;

  const std::string pool_;
  ChangeSignal changes_;
  absl::Mutex mutex_;
  std::map<std::string, std::string> trouble_by_name_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> in_use_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_HEALTH_BOARD_H_

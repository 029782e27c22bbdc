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

// The health of one driver's devices, for the kubelet to show in pods'
// statuses. Safe from any thread.
class HealthBoard {
 public:
  // By pool and device; empty for no trouble.
  using Troubles = std::map<std::pair<std::string, std::string>, std::string>;

  // `pool` is that of the offers.
  explicit HealthBoard(std::string pool) : pool_(std::move(pool)) {}

  void Set(const std::vector<Offer>& offers);

  // What pods find. It counts for more than an offer, and also where there is
  // none.
  void SetInUse(Troubles troubles);

  // One for each version. They must not outlive the board. `stop` ends their
  // streams.
  std::vector<std::unique_ptr<grpc::Service>> MakeServices(
      const std::stop_token& stop);

 private:
  template <typename Version>
  class Service;

  const std::string pool_;
  ChangeSignal changes_;
  absl::Mutex mutex_;
  Troubles offered_ ABSL_GUARDED_BY(mutex_);
  Troubles in_use_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_HEALTH_BOARD_H_

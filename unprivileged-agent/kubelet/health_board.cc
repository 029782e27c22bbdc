#include "unprivileged-agent/kubelet/health_board.h"

#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "grpcpp/grpcpp.h"
#include "proto/kubelet_health.grpc.pb.h"
#include "proto/kubelet_health.pb.h"
#include "proto/kubelet_health_v1alpha1.grpc.pb.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

template <typename Version>
class HealthBoard::Service final : public Version::Service {
 public:
  Service(HealthBoard* board, std::stop_token stop)
      : board_(board), stop_(std::move(stop)) {}

  grpc::Status NodeWatchResources(
      grpc::ServerContext*, const ::v1::HealthRequest*,
      grpc::ServerWriter<::v1::HealthReport>* writer) override {
    uint64_t seen = 0;
    // The kubelet forgets what it has not heard for 30 s.
    do {
      board_->changes_.Wait(&seen, absl::Seconds(10), stop_);
    } while (!stop_.stop_requested() && writer->Write(Report()));
    return grpc::Status::OK;
  }

 private:
  ::v1::HealthReport Report() const {
    ::v1::HealthReport report;
    absl::MutexLock lock(&board_->mutex_);
    Troubles all = board_->in_use_;
    all.insert(board_->offered_.begin(), board_->offered_.end());
    for (const auto& [device, trouble] : all) {
      ::v1::DeviceHealth* health = report.add_devices();
      health->mutable_device()->set_pool_name(device.first);
      health->mutable_device()->set_device_name(device.second);
      health->set_health(trouble.empty() ? ::v1::DeviceHealth::HEALTHY
                                         : ::v1::DeviceHealth::UNHEALTHY);
      health->set_last_updated_time(absl::ToUnixSeconds(absl::Now()));
      health->set_message(trouble);
    }
    return report;
  }

  HealthBoard* board_;
  std::stop_token stop_;
};

void HealthBoard::Set(const std::vector<Offer>& offers) {
  Troubles troubles;
  for (const Offer& offer : offers)
    troubles[{pool_, offer.name}] = offer.trouble;
  absl::MutexLock lock(&mutex_);
  if (troubles == offered_) return;
  offered_ = std::move(troubles);
  changes_.Notify();
}

void HealthBoard::SetInUse(Troubles troubles) {
  absl::MutexLock lock(&mutex_);
  if (troubles == in_use_) return;
  in_use_ = std::move(troubles);
  changes_.Notify();
}

std::vector<std::unique_ptr<grpc::Service>> HealthBoard::MakeServices(
    const std::stop_token& stop) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(
      std::make_unique<Service<::v1::DRAResourceHealth>>(this, stop));
  services.push_back(
      std::make_unique<Service<v1alpha1::DRAResourceHealth>>(this, stop));
  return services;
}

}  // namespace drawbridge

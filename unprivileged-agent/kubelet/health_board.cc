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
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

class HealthBoard::Service final : public v1alpha1::DRAResourceHealth::Service {
 public:
  Service(HealthBoard* board, std::stop_token stop)
      : board_(board), stop_(std::move(stop)) {}

  grpc::Status NodeWatchResources(
      grpc::ServerContext*, const v1alpha1::HealthRequest*,
      grpc::ServerWriter<v1alpha1::HealthReport>* writer) override {
    uint64_t seen = 0;
    // The kubelet forgets what it has not heard for 30 s.
    do {
      board_->changes_.Wait(&seen, absl::Seconds(10), stop_);
    } while (!stop_.stop_requested() && writer->Write(Report()));
    return grpc::Status::OK;
  }

 private:
  v1alpha1::HealthReport Report() const {
    v1alpha1::HealthReport report;
    absl::MutexLock lock(&board_->mutex_);
    std::map<std::string, std::string> all = board_->in_use_;
    all.insert(board_->trouble_by_name_.begin(),
               board_->trouble_by_name_.end());
    for (const auto& [name, trouble] : all) {
      v1alpha1::DeviceHealth* health = report.add_devices();
      health->mutable_device()->set_pool_name(board_->pool_);
      health->mutable_device()->set_device_name(name);
      health->set_health(trouble.empty() ? v1alpha1::DeviceHealth::HEALTHY
                                         : v1alpha1::DeviceHealth::UNHEALTHY);
      health->set_last_updated_time(absl::ToUnixSeconds(absl::Now()));
      health->set_message(trouble);
    }
    return report;
  }

  HealthBoard* board_;
  std::stop_token stop_;
};

void HealthBoard::Set(const std::vector<Offer>& offers) {
  std::map<std::string, std::string> trouble_by_name;
  for (const Offer& offer : offers) trouble_by_name[offer.name] = offer.trouble;
  absl::MutexLock lock(&mutex_);
  if (trouble_by_name == trouble_by_name_) return;
  trouble_by_name_ = std::move(trouble_by_name);
  changes_.Notify();
}

void HealthBoard::SetInUse(std::map<std::string, std::string> trouble_by_name) {
  absl::MutexLock lock(&mutex_);
  if (trouble_by_name == in_use_) return;
  in_use_ = std::move(trouble_by_name);
  changes_.Notify();
}

std::unique_ptr<grpc::Service> HealthBoard::MakeService(
    const std::stop_token& stop) {
  return std::make_unique<Service>(this, stop);
}

}  // namespace drawbridge

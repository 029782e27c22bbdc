#include "unprivileged-agent/kubelet/dra_service.h"

#include <future>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/random/random.h"
#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "grpcpp/grpcpp.h"
#include "proto/kubelet_dra.grpc.pb.h"
#include "proto/kubelet_dra.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_handler.h"
#include "unprivileged-agent/metrics/metrics.h"

namespace drawbridge {
namespace {

class DraService final : public dra::DRAPlugin::Service {
 public:
  DraService(std::string driver, ClaimHandler* handler, Metrics* metrics,
             std::stop_token stop)
      : driver_(std::move(driver)),
        handler_(handler),
        metrics_(metrics),
        stop_(std::move(stop)) {}

  grpc::Status NodePrepareResources(grpc::ServerContext*,
                                    const dra::ClaimBatch* batch,
                                    dra::PrepareResponse* response) override {
    // Two pods that each hold part of what both need would wait for ever.
    constexpr int kTries = 3;
    const absl::Time last_start = absl::Now() + absl::Seconds(10);
    for (int tries = 1;; ++tries) {
      ForEachClaim("prepare", *batch, response,
                   [this](const ObjectRef& claim,
                          dra::PrepareResult* result) -> absl::Status {
                     ASSIGN_OR_RETURN(*result, handler_->Prepare(claim, stop_));
                     return absl::OkStatus();
                   });
      if (!GiveWayIfIncomplete(*batch, response) || tries == kTries ||
          absl::Now() > last_start ||
          !SleepUnlessStopped(
              absl::Milliseconds(absl::Uniform(absl::BitGen(), 0, 1000)),
              stop_))
        return grpc::Status::OK;
    }
  }

  grpc::Status NodeUnprepareResources(
      grpc::ServerContext*, const dra::ClaimBatch* batch,
      dra::UnprepareResponse* response) override {
    ForEachClaim("unprepare", *batch, response,
                 [this](const ObjectRef& claim, dra::UnprepareResult*) {
                   return handler_->Unprepare(claim, stop_);
                 });
    return grpc::Status::OK;
  }

 private:
  // A batch is one pod's. True if any claim has given way.
  bool GiveWayIfIncomplete(const dra::ClaimBatch& batch,
                           dra::PrepareResponse* response) {
    std::string failure;
    for (const auto& [uid, result] : response->claims()) {
      if (!result.error().empty()) failure = result.error();
    }
    bool has_given_way = false;
    for (const dra::Claim& claim : batch.claims()) {
      dra::PrepareResult& result = (*response->mutable_claims())[claim.uid()];
      if (failure.empty() || !result.error().empty() ||
          !handler_->GiveWay(
              {claim.claim_namespace(), claim.name(), claim.uid()}))
        continue;
      result.Clear();
      result.set_error("another claim of the pod has failed: " + failure);
      has_given_way = true;
    }
    return has_given_way;
  }

  template <typename Response, typename Work>
  void ForEachClaim(const std::string& operation, const dra::ClaimBatch& batch,
                    Response* response, const Work& work) {
    auto handle = [&](const dra::Claim& claim) {
      const absl::Time started = absl::Now();
      typename std::remove_cvref_t<decltype(response->claims())>::mapped_type
          result;
      const absl::Status status =
          work({claim.claim_namespace(), claim.name(), claim.uid()}, &result);
      result.set_error(Printable(status.message()));
      metrics_->CountClaim(driver_, operation, status.ok(),
                           absl::Now() - started);
      LOG(INFO) << operation << " " << Printable(claim.claim_namespace()) << "/"
                << Printable(claim.name()) << ": "
                << (status.ok() ? "done" : result.error());
      return result;
    };
    std::map<std::string,
             std::future<std::invoke_result_t<decltype(handle), dra::Claim>>>
        results;
    // A lone claim, which is the usual case, needs no thread.
    const std::launch policy =
        batch.claims_size() == 1 ? std::launch::deferred : std::launch::async;
    for (const dra::Claim& claim : batch.claims())
      results[claim.uid()] = std::async(policy, handle, claim);
    for (auto& [uid, result] : results)
      (*response->mutable_claims())[uid] = result.get();
  }

  const std::string driver_;
  ClaimHandler* handler_;
  Metrics* metrics_;
  std::stop_token stop_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeDraService(const std::string& driver,
                                              ClaimHandler* handler,
                                              Metrics* metrics,
                                              const std::stop_token& stop) {
  return std::make_unique<DraService>(driver, handler, metrics, stop);
}

}  // namespace drawbridge

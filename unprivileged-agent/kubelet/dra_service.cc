#include "unprivileged-agent/kubelet/dra_service.h"

#include <future>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "grpcpp/grpcpp.h"
#include "proto/kubelet_dra.grpc.pb.h"
#include "proto/kubelet_dra.pb.h"
#include "proto/kubelet_dra_v1beta1.grpc.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_preparer.h"
#include "unprivileged-agent/metrics/metrics.h"

namespace drawbridge {
namespace {

namespace dra_beta = ::k8s::io::kubelet::pkg::apis::dra::v1beta1;

template <typename Version>
class DraService final : public Version::Service {
 public:
  DraService(std::string driver, ClaimPreparer* preparer, Metrics* metrics,
             std::stop_token stop)
      : driver_(std::move(driver)),
        preparer_(preparer),
        metrics_(metrics),
        stop_(std::move(stop)) {}

  grpc::Status NodePrepareResources(grpc::ServerContext*,
                                    const dra::ClaimBatch* batch,
                                    dra::PrepareResponse* response) override {
    return ForEachClaim("prepare", *batch, response,
                        [this](const ObjectRef& claim,
                               dra::PrepareResult* result) -> absl::Status {
                          ASSIGN_OR_RETURN(*result,
                                           preparer_->Prepare(claim, stop_));
                          return absl::OkStatus();
                        });
  }

  grpc::Status NodeUnprepareResources(
      grpc::ServerContext*, const dra::ClaimBatch* batch,
      dra::UnprepareResponse* response) override {
    return ForEachClaim("unprepare", *batch, response,
                        [this](const ObjectRef& claim, dra::UnprepareResult*) {
                          return preparer_->Unprepare(claim, stop_);
                        });
  }

 private:
  template <typename Response, typename Work>
  grpc::Status ForEachClaim(const std::string& operation,
                            const dra::ClaimBatch& batch, Response* response,
                            const Work& work) {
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
    return grpc::Status::OK;
  }

  const std::string driver_;
  ClaimPreparer* preparer_;
  Metrics* metrics_;
  std::stop_token stop_;
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakeDraServices(
    const std::string& driver, ClaimPreparer* preparer, Metrics* metrics,
    const std::stop_token& stop) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(std::make_unique<DraService<dra::DRAPlugin>>(
      driver, preparer, metrics, stop));
  services.push_back(std::make_unique<DraService<dra_beta::DRAPlugin>>(
      driver, preparer, metrics, stop));
  return services;
}

}  // namespace drawbridge

#ifndef DRAWBRIDGE_FRONT_SERVICE_H_
#define DRAWBRIDGE_FRONT_SERVICE_H_

#include <cstdint>
#include <optional>
#include <stop_token>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "base/change_signal.h"
#include "front/root_channel.h"
#include "grpcpp/server_context.h"
#include "proto/device.pb.h"
#include "proto/host_helper.grpc.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// What all of the user's connections share.
struct FrontState {
  // Notified when anything on the host may have changed.
  ChangeSignal changes;
  // The device list that the watches send, fetched once for each change.
  absl::Mutex view_mutex;
  uint64_t view_changes ABSL_GUARDED_BY(view_mutex) = 0;
  v1::NetDeviceList view ABSL_GUARDED_BY(view_mutex);
};

// The host helper's gRPC calls, for one connection. Decides nothing: only turns
// calls into requests to the root process, and does their waiting.
class FrontService final : public v1::HostHelper::Service {
 public:
  // `stop` ends all waiting.
  FrontService(FrontState* state, RootChannel* root, std::stop_token stop)
      : state_(state), root_(root), stop_(std::move(stop)) {}

  grpc::Status WatchDevices(
      grpc::ServerContext* context, const v1::WatchDevicesRequest* request,
      grpc::ServerWriter<v1::NetDeviceList>* writer) override;
  grpc::Status Reserve(grpc::ServerContext* context, const v1::LeaseKey* key,
                       v1::Lease* lease) override;
  grpc::Status Lend(grpc::ServerContext* context,
                    const v1::LendRequest* request, v1::Lease* lease) override;
  grpc::Status GiveBack(grpc::ServerContext* context,
                        const v1::GiveBackRequest* request,
                        v1::GiveBackResponse* response) override;
  grpc::Status ListLeases(grpc::ServerContext* context,
                          const v1::ListLeasesRequest* request,
                          v1::LeaseList* list) override;
  grpc::Status RevokeLease(grpc::ServerContext* context,
                           const v1::RevokeLeaseRequest* request,
                           v1::RevokeLeaseResponse* response) override;

 private:
  v1::NetDeviceList CurrentView();

  // Waits a few seconds at most, while the lease's device is on its way home.
  // Returns the lease as it then is, or nullopt if it has ended.
  std::optional<v1::Lease> AwaitReturn(v1::Lease lease);

  FrontState* state_;
  RootChannel* root_;
  const std::stop_token stop_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_FRONT_SERVICE_H_

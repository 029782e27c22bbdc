#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SERVICE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SERVICE_H_

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <stop_token>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "base/change_signal.h"
#include "grpcpp/grpcpp.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/host/policy.h"
#include "privileged-helper/host/rate_limit.h"
#include "privileged-helper/host/seats.h"
#include "privileged-helper/lending/borrowing_nodes.h"
#include "privileged-helper/lending/lender.h"
#include "proto/device.pb.h"
#include "proto/host_helper.grpc.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// What all connections share.
struct HostState {
  Lender* lender;
  CurrentPolicy* policy;
  // Told of changes to devices, leases and the policy.
  ChangeSignal* changes;
  std::shared_ptr<Seats> seats = std::make_shared<Seats>();
};

// What all of one user's connections share.
struct Allowance {
  // Of connections and calls together. A pod's whole life takes eight for each
  // link.
  RateLimit work{500, 4000};
  RateLimit log_lines{5, 100};
  // Of leases that end in a reset, which keeps the kernel's lock on all links
  // busy.
  RateLimit resets{1, 64};

  // What the user's watches send, worked out once for each change.
  absl::Mutex view_mutex;
  uint64_t view_changes ABSL_GUARDED_BY(view_mutex) = 0;
  v1::NetDeviceList view ABSL_GUARDED_BY(view_mutex);
};

// The host helper's calls, for one connection. Who is calling, and from which
// namespace, is fixed here and read from no request.
class HostService final : public v1::HostHelper::Service {
 public:
  // `stop` ends the watches.
  HostService(HostState host, uid_t uid, pid_t pid, Allowance* allowance,
              NetNamespace origin, std::stop_token stop)
      : host_(std::move(host)),
        uid_(uid),
        pid_(pid),
        allowance_(allowance),
        origin_(std::move(origin)),
        stop_(std::move(stop)) {}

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
  Caller caller() const { return {uid_, pid_, &origin_}; }
  v1::NetDeviceList VisibleDevices() const;
  v1::NetDeviceList SharedView() const;
  absl::Status CheckOrigin() const;
  absl::Status CheckRate() const;

  // Runs `work`, and logs a refusal.
  grpc::Status Answer(absl::string_view verb, absl::string_view subject,
                      absl::FunctionRef<absl::Status()> work) const;

  HostState host_;
  uid_t uid_;
  pid_t pid_;
  Allowance* allowance_;
  NetNamespace origin_;
  std::stop_token stop_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SERVICE_H_

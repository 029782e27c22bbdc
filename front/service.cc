#include "front/service.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/grpc_support.h"
#include "base/status_fields.h"
#include "proto/device.pb.h"
#include "proto/host_calls.pb.h"
#include "proto/host_helper.pb.h"
#include "rules/device_parts.h"
#include "rules/lease_states.h"

namespace drawbridge {

v1::NetDeviceList FrontService::CurrentView() {
  absl::MutexLock lock(&state_->view_mutex);
  if (!state_->changes.Wait(&state_->view_changes, absl::ZeroDuration()))
    return state_->view;
  v1::HostRequest request;
  request.set_list_devices(true);
  // The root process refuses this while the user is over their rate.
  do {
    if (v1::HostReply reply = root_->Call(request); StatusOf(reply).ok())
      return state_->view = std::move(*reply.mutable_devices());
  } while (SleepUnlessStopped(absl::Milliseconds(100), stop_));
  state_->view_changes = 0;
  return state_->view;
}

grpc::Status FrontService::WatchDevices(
    grpc::ServerContext* context, const v1::WatchDevicesRequest* request,
    grpc::ServerWriter<v1::NetDeviceList>* writer) {
  v1::HostRequest begin;
  *begin.mutable_begin_watch() = *request;
  uint32_t seat = 0;
  {
    // A "change" message can still be on its way, so skip the cache.
    absl::MutexLock lock(&state_->view_mutex);
    uint64_t changes = 0;
    state_->changes.Wait(&changes, absl::ZeroDuration());
    v1::HostReply reply = root_->Call(begin);
    if (!StatusOf(reply).ok()) return ToGrpcStatus(StatusOf(reply));
    state_->view = std::move(*reply.mutable_devices());
    state_->view_changes = changes;
    seat = reply.seat();
  }
  // No event tells that an RDMA port has come up, or that the kernel has
  // stopped using it. So such ports are polled while a node watches.
  std::vector<std::string> awaited;
  return StreamChanges(
      context, writer, &state_->changes, stop_,
      [&] {
        v1::NetDeviceList list = CurrentView();
        awaited.clear();
        for (v1::NetDevice& device : *list.mutable_devices()) {
          device.set_seat(seat);
          if (!device.rdma().kernel_user().empty() ||
              (CanMoveRdma(device) && device.rdma().port_state() != "ACTIVE"))
            awaited.push_back(device.id());
        }
        return list;
      },
      [&] {
        for (const std::string& id : awaited) {
          v1::HostRequest recheck;
          recheck.set_recheck_device(id);
          root_->Call(recheck);
        }
      });
}

std::optional<v1::Lease> FrontService::AwaitReturn(v1::Lease lease) {
  const absl::Time limit = absl::Now() + kReturnPatience;
  v1::HostRequest request;
  request.set_find_lease(lease.id());
  for (uint64_t seen = 0;
       IsComingHome(lease) && absl::Now() < limit &&
       state_->changes.Wait(&seen, limit - absl::Now(), stop_);) {
    const v1::HostReply reply = root_->Call(request);
    if (!StatusOf(reply).ok()) continue;
    if (!reply.has_lease()) return std::nullopt;
    lease = reply.lease();
  }
  return lease;
}

grpc::Status FrontService::Reserve(grpc::ServerContext* /*context*/,
                                   const v1::LeaseKey* key, v1::Lease* lease) {
  v1::HostRequest call;
  *call.mutable_reserve() = *key;
  v1::HostReply reply = root_->Call(call);
  lease->Swap(reply.mutable_lease());
  return ToGrpcStatus(StatusOf(reply));
}

grpc::Status FrontService::Lend(grpc::ServerContext* /*context*/,
                                const v1::LendRequest* request,
                                v1::Lease* lease) {
  v1::HostRequest call;
  *call.mutable_lend() = *request;
  v1::HostReply reply = root_->Call(call);
  if (!StatusOf(reply).ok() && reply.has_lease()) {
    AwaitReturn(reply.lease());
    if (!stop_.stop_requested()) reply = root_->Call(call);
  }
  lease->Swap(reply.mutable_lease());
  return ToGrpcStatus(StatusOf(reply));
}

grpc::Status FrontService::GiveBack(grpc::ServerContext* /*context*/,
                                    const v1::GiveBackRequest* request,
                                    v1::GiveBackResponse* /*response*/) {
  v1::HostRequest call;
  *call.mutable_give_back() = *request;
  const v1::HostReply reply = root_->Call(call);
  // Wait, so that the device is free when its claim is. A pod's end need not.
  if (reply.has_lease() && request->end_lease()) AwaitReturn(reply.lease());
  return ToGrpcStatus(StatusOf(reply));
}

grpc::Status FrontService::ListLeases(grpc::ServerContext* /*context*/,
                                      const v1::ListLeasesRequest* request,
                                      v1::LeaseList* list) {
  v1::HostRequest call;
  *call.mutable_list_leases() = *request;
  v1::HostReply reply = root_->Call(call);
  list->Swap(reply.mutable_leases());
  return ToGrpcStatus(StatusOf(reply));
}

grpc::Status FrontService::RevokeLease(grpc::ServerContext* /*context*/,
                                       const v1::RevokeLeaseRequest* request,
                                       v1::RevokeLeaseResponse* /*response*/) {
  v1::HostRequest call;
  *call.mutable_revoke_lease() = *request;
  const v1::HostReply reply = root_->Call(call);
  const std::optional<v1::Lease> left =
      reply.has_lease() ? AwaitReturn(reply.lease()) : std::nullopt;
  if (!left) return ToGrpcStatus(StatusOf(reply));
  return ToGrpcStatus(absl::FailedPreconditionError(
      absl::StrCat("the device has left its borrower, and the lease ends once "
                   "it is restored",
                   left->problem().empty() ? "" : ": ", left->problem())));
}

}  // namespace drawbridge

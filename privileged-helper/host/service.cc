#include "privileged-helper/host/service.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/grpc_support.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "grpcpp/grpcpp.h"
#include "privileged-helper/host/policy.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/lending/terms.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"

namespace drawbridge {
namespace {

// Whatever the policy says.
constexpr size_t kMaxLeasesOfAKind = 256;

absl::Status CheckKey(const v1::LeaseKey& key) {
  if (key.child().vlan_id() > 0xffff || key.child().p_key() > 0xffff)
    return absl::InvalidArgumentError("a VLAN id and a P_Key have 16 bits");
  if (IsDnsSubdomain(key.node())) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(Quoted(key.node()), " is not a node's name"));
}

auto AdmissionOf(const Policy& policy, const v1::LeaseKey& key) {
  return [&](const v1::NetDevice* device,
             const std::vector<v1::NetDevice>& held) -> absl::StatusOr<Terms> {
    if (held.size() >= kMaxLeasesOfAKind)
      return absl::PermissionDeniedError(
          absl::StrCat("nobody may hold more than ", kMaxLeasesOfAKind,
                       " devices, or as many children"));
    return key.has_child() ? policy.AdmitChild(key.child(), device, held)
                           : policy.Admit(device, held);
  };
}

}  // namespace

grpc::Status HostService::Answer(absl::string_view verb,
                                 absl::string_view subject,
                                 absl::FunctionRef<absl::Status()> work) const {
  absl::Status status = CheckRate();
  if (status.ok()) status = work();
  LOG_IF(WARNING, !status.ok() && allowance_->log_lines.Admit())
      << "refused uid " << uid_ << " to " << verb << " " << Quoted(subject)
      << ": " << Printable(status.message());
  return ToGrpcStatus(status);
}

absl::Status HostService::CheckRate() const {
  return uid_ == 0 || allowance_->work.Admit()
             ? absl::OkStatus()
             : absl::UnavailableError(kTooManyRequests);
}

absl::Status HostService::CheckOrigin() const {
  if (origin_.IsOurs())
    return absl::PermissionDeniedError(
        "links are not lent into the host's own network namespace");
  if (absl::StatusOr<uid_t> owner = origin_.Owner();
      !owner.ok() || *owner != uid_) {
    return absl::PermissionDeniedError(
        "you do not own the user namespace of your network namespace");
  }
  return absl::OkStatus();
}

v1::NetDeviceList HostService::VisibleDevices() const {
  const Policy policy = host_.policy->For(uid_);
  const std::vector<Lender::Holding> holdings = host_.lender->Holdings();
  std::vector<v1::NetDevice> held;
  for (const Lender::Holding& holding : holdings) {
    if (holding.holder == uid_) held.push_back(holding.device);
  }
  v1::NetDeviceList list;
  const std::vector<v1::Lease> leases = host_.lender->Leases();
  for (const auto& [device, holder, holder_node] : holdings) {
    // In shared mode, a node finds an RDMA device that has no link by itself.
    if ((!device.has_link() && !device.rdma().exclusive()) ||
        (holder && holder != uid_))
      continue;
    std::optional<v1::NetDevice> shown =
        holder ? device : policy.Offer(device, held);
    if (!shown) continue;
    shown->set_holder_node(holder_node);
    policy.AddQuotas(device, &*shown);
    for (const v1::Lease& lease : leases) {
      if (lease.child().type() == kVlan && lease.uid() != uid_ &&
          lease.device().id() == device.id())
        shown->add_taken_vlan_ids(lease.child().vlan_id());
    }
    *list.add_devices() = *std::move(shown);
  }
  return list;
}

v1::NetDeviceList HostService::SharedView() const {
  absl::MutexLock lock(&allowance_->view_mutex);
  if (host_.changes->Wait(&allowance_->view_changes, absl::ZeroDuration()))
    allowance_->view = VisibleDevices();
  return allowance_->view;
}

grpc::Status HostService::WatchDevices(
    grpc::ServerContext* context, const v1::WatchDevicesRequest* request,
    grpc::ServerWriter<v1::NetDeviceList>* writer) {
  if (const absl::Status status = CheckRate(); !status.ok())
    return ToGrpcStatus(status);
  const bool is_node = IsDnsSubdomain(request->node()) && CheckOrigin().ok();
  if (is_node) host_.lender->MeetNode(caller(), request->node());
  const uint32_t seat = is_node ? host_.seats->Take() : 0;
  const absl::Cleanup leave = [&] {
    if (is_node) host_.seats->Leave(seat);
  };
  host_.policy->FreshlyFor(uid_);
  // No event tells that an RDMA port has come up, or that the kernel has
  // stopped using it. So while a node waits for one, it is looked at now and
  // then.
  std::vector<std::string> awaited;
  return StreamChanges(
      context, writer, host_.changes, stop_,
      [&] {
        v1::NetDeviceList list = SharedView();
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
        for (const std::string& id : awaited) host_.lender->Recheck(id);
      });
}

grpc::Status HostService::Reserve(grpc::ServerContext*, const v1::LeaseKey* key,
                                  v1::Lease* lease) {
  return Answer("reserve", key->device_id(), [&]() -> absl::Status {
    RETURN_IF_ERROR(CheckKey(*key));
    const Policy policy = host_.policy->FreshlyFor(uid_);
    ASSIGN_OR_RETURN(*lease, host_.lender->Reserve(caller(), *key,
                                                   AdmissionOf(policy, *key)));
    return absl::OkStatus();
  });
}

grpc::Status HostService::Lend(grpc::ServerContext*,
                               const v1::LendRequest* request,
                               v1::Lease* lease) {
  return Answer("borrow", request->key().device_id(), [&]() -> absl::Status {
    RETURN_IF_ERROR(CheckKey(request->key()));
    RETURN_IF_ERROR(CheckOrigin());
    const Policy policy = host_.policy->FreshlyFor(uid_);
    auto admit =
        [&](const v1::NetDevice* device,
            const std::vector<v1::NetDevice>& held) -> absl::StatusOr<Terms> {
      ASSIGN_OR_RETURN(Terms terms,
                       AdmissionOf(policy, request->key())(device, held));
      if (!terms.is_trusted && !request->key().has_child() &&
          !request->link_name().empty() && !allowance_->resets.Admit())
        return absl::UnavailableError(kTooManyRequests);
      return terms;
    };
    ASSIGN_OR_RETURN(
        *lease,
        host_.lender->Lend(caller(), *request, admit,
                           std::bind_front(&Policy::VfSettingsFor, &policy)));
    return absl::OkStatus();
  });
}

grpc::Status HostService::GiveBack(grpc::ServerContext*,
                                   const v1::GiveBackRequest* request,
                                   v1::GiveBackResponse*) {
  return Answer("give back", request->key().device_id(), [&]() -> absl::Status {
    RETURN_IF_ERROR(CheckOrigin());
    return host_.lender->GiveBack(caller(), *request);
  });
}

grpc::Status HostService::ListLeases(grpc::ServerContext*,
                                     const v1::ListLeasesRequest*,
                                     v1::LeaseList* list) {
  return Answer("list", "leases", [&] {
    host_.lender->MeetPod(caller());
    for (const v1::Lease& lease : host_.lender->Leases()) {
      if (uid_ == 0 || lease.uid() == uid_) *list->add_leases() = lease;
    }
    return absl::OkStatus();
  });
}

grpc::Status HostService::RevokeLease(grpc::ServerContext*,
                                      const v1::RevokeLeaseRequest* request,
                                      v1::RevokeLeaseResponse*) {
  return Answer("revoke", request->lease_id(), [&] {
    if (uid_ != 0)
      return absl::PermissionDeniedError("only root may revoke a lease");
    return host_.lender->Revoke(request->lease_id(), origin_);
  });
}

}  // namespace drawbridge

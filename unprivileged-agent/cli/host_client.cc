#include "unprivileged-agent/cli/host_client.h"

#include <unistd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/grpc_support.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "grpcpp/grpcpp.h"
#include "inventory/netlink/net_namespace.h"
#include "proto/device.pb.h"
#include "proto/host_helper.grpc.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {
namespace {

using HostStub = v1::HostHelper::Stub;

constexpr absl::Duration kTimeout = absl::Seconds(30);

absl::StatusOr<std::unique_ptr<HostStub>> StubOn(
    absl::StatusOr<UniqueFd> connection) {
  if (!connection.ok())
    return absl::NotFoundError(absl::StrCat("no host helper is running: ",
                                            connection.status().message()));
  return std::make_unique<HostStub>(ChannelFromSocket(*std::move(connection)));
}

// The host helper closes a stranger's connection without a word.
absl::Status Explained(const absl::Status& status) {
  if (!absl::IsUnavailable(status) || status.message() == kTooManyRequests)
    return status;
  return absl::PermissionDeniedError(
      "the host helper hung up; ask its administrator whether the policy names "
      "you");
}

std::optional<NetNamespace> FindNamespace(uint64_t inode) {
  for (const std::string& pid : ListDirectory("/proc")) {
    absl::StatusOr<NetNamespace> found =
        NetNamespace::Open(absl::StrCat("/proc/", pid, "/ns/net"));
    if (found.ok() && found->inode() == inode) return *std::move(found);
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<v1::NetDeviceList> ListHostDevices(
    const std::string& socket_path) {
  ASSIGN_OR_RETURN(std::unique_ptr<HostStub> stub,
                   StubOn(ConnectToUnixSocket(socket_path)));
  absl::StatusOr<v1::NetDeviceList> list =
      FirstOfStream(stub.get(), &HostStub::WatchDevices, kTimeout);
  RETURN_IF_ERROR(Explained(list.status()));
  return list;
}

absl::StatusOr<v1::LeaseList> ListHostLeases(const std::string& socket_path) {
  ASSIGN_OR_RETURN(std::unique_ptr<HostStub> stub,
                   StubOn(ConnectToUnixSocket(socket_path)));
  absl::StatusOr<v1::LeaseList> list = CallUnary(
      stub.get(), &HostStub::ListLeases, v1::ListLeasesRequest(), kTimeout);
  RETURN_IF_ERROR(Explained(list.status()));
  return list;
}

absl::Status RevokeHostLease(const std::string& socket_path,
                             const std::string& lease_id) {
  ASSIGN_OR_RETURN(const v1::LeaseList list, ListHostLeases(socket_path));
  std::optional<NetNamespace> borrower;
  for (const v1::Lease& lease : list.leases()) {
    if (lease.id() == lease_id && lease.state() == v1::Lease::LENT &&
        geteuid() == 0)
      borrower = FindNamespace(lease.namespace_inode());
  }
  auto connect = [&] { return ConnectToUnixSocket(socket_path); };
  ASSIGN_OR_RETURN(std::unique_ptr<HostStub> stub,
                   StubOn(borrower ? borrower->Inside(connect) : connect()));
  v1::RevokeLeaseRequest request;
  request.set_lease_id(Printable(lease_id));
  return Explained(
      CallUnary(stub.get(), &HostStub::RevokeLease, request, kTimeout)
          .status());
}

}  // namespace drawbridge

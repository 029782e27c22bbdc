#include "unprivileged-agent/cli/host_client.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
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

// Calls `call` with a stub on the connection.
template <typename Call>
std::invoke_result_t<Call, HostStub*> CallHost(
    absl::StatusOr<UniqueFd> connection, const Call& call) {
  if (!connection.ok())
    return absl::NotFoundError(absl::StrCat("no host helper is running: ",
                                            connection.status().message()));
  const UniqueFd watched(fcntl(connection->get(), F_DUPFD_CLOEXEC, 0));
  HostStub stub(ChannelFromSocket(*std::move(connection)));
  auto result = call(&stub);
  // The host helper closes a stranger's connection without a word.
  if (pollfd end{.fd = watched.get(), .events = POLLRDHUP};
      absl::IsUnavailable(result.status()) && poll(&end, 1, 0) > 0)
    return absl::PermissionDeniedError(
        "the host helper hung up; ask its administrator whether the policy "
        "names you");
  return result;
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
  return CallHost(ConnectToUnixSocket(socket_path), [](HostStub* stub) {
    return FirstOfStream(stub, &HostStub::WatchDevices, kHostTimeout);
  });
}

absl::StatusOr<v1::LeaseList> ListHostLeases(const std::string& socket_path,
                                             absl::Duration timeout) {
  return CallHost(ConnectToUnixSocket(socket_path), [&](HostStub* stub) {
    return CallUnary(stub, &HostStub::ListLeases, v1::ListLeasesRequest(),
                     timeout);
  });
}

absl::Status RevokeHostLease(const std::string& socket_path,
                             const std::string& lease_id,
                             bool keep_unrestored) {
  ASSIGN_OR_RETURN(const v1::LeaseList list, ListHostLeases(socket_path));
  std::optional<NetNamespace> borrower;
  for (const v1::Lease& lease : list.leases()) {
    if (lease.id() == lease_id && lease.state() == v1::Lease::LENT &&
        geteuid() == 0)
      borrower = FindNamespace(lease.namespace_inode());
  }
  auto connect = [&] { return ConnectToUnixSocket(socket_path); };
  v1::RevokeLeaseRequest request;
  request.set_lease_id(Printable(lease_id));
  request.set_keep_unrestored(keep_unrestored);
  return CallHost(borrower ? borrower->Inside(connect) : connect(),
                  [&](HostStub* stub) {
                    return CallUnary(stub, &HostStub::RevokeLease, request,
                                     kHostTimeout);
                  })
      .status();
}

}  // namespace drawbridge

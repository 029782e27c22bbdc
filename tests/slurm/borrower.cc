// Borrows a link of the host into this process's network namespace, as a node's
// helper would, and runs a command there.

#include <unistd.h>

#include <iostream>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/default_paths.h"
#include "base/grpc_support.h"
#include "base/unix_socket.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/host_helper.grpc.pb.h"

namespace drawbridge {
namespace {

absl::Status Borrow(const std::string& link) {
  using Stub = v1::HostHelper::Stub;
  Stub stub(
      ChannelFromSocket(ConnectToUnixSocket(kDefaultHostHelperSocket).value()));
  return CallUnary(
             &stub, &Stub::Lend,
             MakeLendRequest(MakeLeaseKey(link, "host-link/" + link), "net1"),
             absl::Minutes(1))
      .status();
}

}  // namespace
}  // namespace drawbridge

// Usage: borrower LINK COMMAND...
int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const absl::Status status = drawbridge::Borrow(argv[1]);
  if (status.ok()) execvp(argv[2], argv + 2);
  std::cerr << status.message() << "\n";
  return 1;
}

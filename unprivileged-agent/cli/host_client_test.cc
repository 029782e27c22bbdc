#include "unprivileged-agent/cli/host_client.h"

#include <memory>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "base/testing/scratch_directory.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "gmock/gmock.h"
#include "grpcpp/grpcpp.h"
#include "gtest/gtest.h"
#include "proto/host_helper.grpc.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {
namespace {

class UnavailableHost final : public v1::HostHelper::Service {
 public:
  explicit UnavailableHost(const char* message) : message_(message) {}

  grpc::Status ListLeases(grpc::ServerContext*, const v1::ListLeasesRequest*,
                          v1::LeaseList*) override {
    return {grpc::StatusCode::UNAVAILABLE, message_};
  }

 private:
  std::string message_;
};

absl::Status FailureAfter(const char* message) {
  const ScratchDirectory folder;
  const std::string socket = folder.path() + "/host.sock";
  UnavailableHost host(message);
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort("unix:" + socket, grpc::InsecureServerCredentials())
          .RegisterService(&host)
          .BuildAndStart();
  return ListHostLeases(socket).status();
}

TEST(HostClient, BlamesThePolicyOnlyWhenItIsHungUpOn) {
  EXPECT_EQ(FailureAfter("too many requests"),
            absl::UnavailableError("too many requests"));
  const ScratchDirectory folder;
  const UniqueFd listener = ListenOnUnixSocket(folder.Path("socket")).value();
  const std::jthread host([&](const std::stop_token& stop) {
    if (StopEvent(stop).WaitForInput(listener.get()))
      close(accept(listener.get(), nullptr, nullptr));
  });
  EXPECT_THAT(
      std::string(ListHostLeases(folder.Path("socket")).status().message()),
      ::testing::HasSubstr("whether the policy names you"));
}

}  // namespace
}  // namespace drawbridge

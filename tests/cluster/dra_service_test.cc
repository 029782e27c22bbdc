// Calls the running agent as a kubelet would, in ways that the lab's kubelet
// does not. The claim named CLAIM_NAME, with CLAIM_UID, must be in use by a
// pod.

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/command_line.h"
#include "base/grpc_support.h"
#include "base/unix_socket.h"
#include "gmock/gmock.h"
#include "grpcpp/grpcpp.h"
#include "gtest/gtest.h"
#include "proto/kubelet_dra.grpc.pb.h"
#include "proto/kubelet_dra.pb.h"
#include "proto/kubelet_health.grpc.pb.h"
#include "proto/kubelet_health.pb.h"
#include "proto/kubelet_health_v1alpha1.grpc.pb.h"

namespace drawbridge {
namespace {

namespace dra = ::k8s::io::kubelet::pkg::apis::dra::v1;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class DraServiceTest : public ::testing::Test {
 protected:
  void Add(const std::string& name, const std::string& uid) {
    dra::Claim* claim = batch_.add_claims();
    claim->set_claim_namespace("default");
    claim->set_name(name);
    claim->set_uid(uid);
  }

  // Each device of the first report, as "POOL/DEVICE HEALTH".
  template <typename Version>
  std::vector<std::string> Health() {
    grpc::ClientContext context;
    ::v1::HealthReport report;
    const auto stream =
        typename Version::Stub(channel_).NodeWatchResources(&context, {});
    stream->Read(&report);
    context.TryCancel();
    std::vector<std::string> lines;
    for (const ::v1::DeviceHealth& one : report.devices())
      lines.push_back(one.device().pool_name() + "/" +
                      one.device().device_name() + " " +
                      ::v1::DeviceHealth::Health_Name(one.health()));
    return lines;
  }

  std::shared_ptr<grpc::Channel> channel_ =
      ChannelFromSocket(ConnectToUnixSocket(Environment("DRA_SOCKET")).value());
  dra::DRAPlugin::Stub stub_{channel_};
  dra::ClaimBatch batch_;
};

TEST_F(DraServiceTest, EachClaimOfABatchGetsItsOwnAnswerEveryTime) {
  const std::string uid = Environment("CLAIM_UID");
  Add(Environment("CLAIM_NAME"), uid);
  Add(Environment("CLAIM_NAME"), "an-older-one");
  Add("../../nodes", "absent");
  std::vector<std::future<absl::StatusOr<dra::PrepareResponse>>> calls(4);
  for (auto& call : calls)
    call = std::async(std::launch::async, [&] {
      return CallUnary(&stub_, &dra::DRAPlugin::Stub::NodePrepareResources,
                       batch_, absl::Seconds(45));
    });
  for (auto& call : calls) {
    const dra::PrepareResponse response = call.get().value();
    ASSERT_EQ(response.claims().at(uid).error(), "");
    EXPECT_THAT(response.claims().at(uid).devices(0).cdi_device_ids(),
                ElementsAre("drawbridge.dra/net=" + uid + "-0"));
    EXPECT_THAT(response.claims().at(uid).devices(0).request_names(),
                ElementsAre("link"));
    EXPECT_THAT(response.claims().at("an-older-one").error(),
                HasSubstr("replaced"));
    EXPECT_NE(response.claims().at("absent").error(), "");
  }
}

TEST_F(DraServiceTest, UnpreparingAnUnknownClaimSucceeds) {
  Add("gone", "never-prepared");
  const dra::UnprepareResponse response =
      CallUnary(&stub_, &dra::DRAPlugin::Stub::NodeUnprepareResources, batch_,
                absl::Seconds(45))
          .value();
  EXPECT_EQ(response.claims().at("never-prepared").error(), "");
}

TEST_F(DraServiceTest, HealthIsServedUnderBothItsNames) {
  EXPECT_THAT(Health<::v1::DRAResourceHealth>(),
              ElementsAre("node1/lab0 HEALTHY", "node1/lab1 HEALTHY"));
  EXPECT_EQ(Health<v1alpha1::DRAResourceHealth>(),
            Health<::v1::DRAResourceHealth>());
}

}  // namespace

}  // namespace drawbridge

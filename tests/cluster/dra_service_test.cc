// Calls the running agent as a kubelet would, in ways that the lab's kubelet
// does not. The claim named CLAIM_NAME, with CLAIM_UID, must be in use by a
// pod.

#include <future>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/command_line.h"
#include "base/grpc_support.h"
#include "base/unix_socket.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/kubelet_dra.grpc.pb.h"
#include "proto/kubelet_dra.pb.h"
#include "proto/kubelet_dra_v1beta1.grpc.pb.h"

namespace drawbridge {
namespace {

namespace dra = ::k8s::io::kubelet::pkg::apis::dra::v1;
namespace dra_beta = ::k8s::io::kubelet::pkg::apis::dra::v1beta1;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <typename Version>
class DraServiceTest : public ::testing::Test {
 protected:
  void Add(const std::string& name, const std::string& uid) {
    dra::Claim* claim = batch_.add_claims();
    claim->set_claim_namespace("default");
    claim->set_name(name);
    claim->set_uid(uid);
  }

  Version::Stub stub_{ChannelFromSocket(
      ConnectToUnixSocket(Environment("DRA_SOCKET")).value())};
  dra::ClaimBatch batch_;
};

using Versions = ::testing::Types<dra::DRAPlugin, dra_beta::DRAPlugin>;
TYPED_TEST_SUITE(DraServiceTest, Versions);

TYPED_TEST(DraServiceTest, EachClaimOfABatchGetsItsOwnAnswerEveryTime) {
  const std::string uid = Environment("CLAIM_UID");
  this->Add(Environment("CLAIM_NAME"), uid);
  this->Add(Environment("CLAIM_NAME"), "an-older-one");
  this->Add("../../nodes", "absent");
  std::vector<std::future<absl::StatusOr<dra::PrepareResponse>>> calls(4);
  for (auto& call : calls)
    call = std::async(std::launch::async, [&] {
      return CallUnary(&this->stub_, &TypeParam::Stub::NodePrepareResources,
                       this->batch_, absl::Seconds(45));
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

TYPED_TEST(DraServiceTest, UnpreparingAnUnknownClaimSucceeds) {
  this->Add("gone", "never-prepared");
  const dra::UnprepareResponse response =
      CallUnary(&this->stub_, &TypeParam::Stub::NodeUnprepareResources,
                this->batch_, absl::Seconds(45))
          .value();
  EXPECT_EQ(response.claims().at("never-prepared").error(), "");
}

}  // namespace

}  // namespace drawbridge

#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/helper.pb.h"
#include "proto/nri.pb.h"
#include "rules/pod_guard.h"
#include "tests/kernel/chain_fixture.h"
#include "tests/kernel/helper_fixture.h"
#include "tests/kernel/process.h"
#include "tests/kernel/scripted_runtime.h"
#include "unprivileged-agent/kube/events.h"

// What the real helper makes good by itself, and what it keeps from happening
// meanwhile.

namespace drawbridge {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class ConvergenceTest : public HelperFixture {
 protected:
  static constexpr int kLinks = 7;

  void SetUp() override {
    Shell(absl::StrCat("for i in $(seq ", kLinks,
                       "); do ip link add good$i up type veth peer name "
                       "veth-far$i; ip link set veth-far$i up; done"));
    Shell("install $DRAWBRIDGE_CACHE/debian/busybox/usr/bin/busybox " +
          scratch_.Path("udhcpc"));
    // The helper does not see what is mounted after it has started.
    for (const std::string name :
         {"slow1", "slow2", "slow3", "slow4", "slow5", "quick", "first"})
      pods_.try_emplace(name, scratch_.Path("pod-" + name));
    Start("");
  }

  void TearDown() override {
    Shell(absl::StrCat("for i in $(seq ", kLinks,
                       "); do ip link delete veth-far$i; done"));
  }

  // A claim and a pod that are both named `name`.
  void Run(const std::string& name, int link,
           const std::string& settings = "") {
    v1::GrantRequest request =
        RequestFor(name, absl::StrCat("link/good", link), settings);
    request.set_pod_uids(0, name);
    request.set_claim_name("default/" + name);
    ASSERT_OK(Grant(request));
    ASSERT_OK(Tell("RunPodSandbox", name));
  }

  absl::Status Tell(const std::string& method, const std::string& pod) {
    return runtime_->Call(method, SandboxEvent(pod, pods_.at(pod).path()))
        .status();
  }

  std::string Record(const std::string& claim) const {
    return ReadValue(scratch_.Path("state/grants/net-" + claim + ".json"));
  }

  std::map<std::string, Pod> pods_;
};

// The order of events decides, and no clock: all this happens before the first
// slow claim has given up.
TEST_F(ConvergenceTest,
       ClaimsThatWaitForDhcpDelayNoOthersAttachHealthOrDetach) {
  for (int i = 1; i <= 5; ++i)
    Run(absl::StrCat("slow", i), i, "interface: {dhcp: true}");
  Run("quick", 6);
  EXPECT_OK(Tell("CreateContainer", "quick"));
  Shell("ip link set veth-far6 down");
  EXPECT_TRUE(Eventually(
      [&] { return absl::StrContains(Record("quick"), "noCarrier"); }));
  EXPECT_OK(Tell("StopPodSandbox", "quick"));
  EXPECT_OK(Tell("StopPodSandbox", "slow5"));
  EXPECT_OK(Revoke("slow5"));
  Shell("ip link show good5; ip link show good6");
  EXPECT_THAT(Tell("CreateContainer", "slow1"),
              FailsWith(absl::StatusCode::kUnknown, "not in the pod yet"));
}

TEST_F(ConvergenceTest, TwoClaimsOfOnePodThatAttachAtOnceShareNoName) {
  ASSERT_OK(Grant(RequestFor("a", "link/good1", "interface: {name: fast0}")));
  ASSERT_OK(Grant(RequestFor("b", "link/good2", "interface: {name: fast0}")));
  ASSERT_OK(runtime_->Call("RunPodSandbox", PodEvent()));
  EXPECT_THAT(runtime_->Call("CreateContainer", PodEvent()),
              FailsWith(absl::StatusCode::kUnknown,
                        "the pod already has a link named fast0"));
}

TEST_F(ConvergenceTest, APodThatListsAClaimWaitsThoughTheAgentHasNotToldOfIt) {
  Run("first", 1);
  nri::EventRequest event = PodEvent();
  event.mutable_pod()->set_name_space("default");
  EXPECT_OK(runtime_->Call("CreateContainer", event));
  (*event.mutable_pod()->mutable_annotations())[kSharedClaimsAnnotation] =
      "other,first";
  EXPECT_THAT(
      runtime_->Call("CreateContainer", event),
      FailsWith(absl::StatusCode::kUnknown, "a link can be in only one pod"));
  event.mutable_pod()->set_name_space("elsewhere");
  EXPECT_OK(runtime_->Call("CreateContainer", event));
}

using ChainConvergenceTest = ChainFixture;

TEST_F(ChainConvergenceTest, AChildOfTheNodesLinkReachesEachNewSandbox) {
  scratch_.Write(
      "config.yaml",
      "net: {children: [{devices: [{name: own0}], type: macvlan, count: 2}]}");
  StartHelper();
  ASSERT_OK(Grant(kOwnLink, /*share=*/1));
  for (int round = 0; round < 8; ++round) {
    // As a CNI's veth does, this gives the namespace the lowest id that is
    // free.
    node_.Run(absl::StrCat("ip link add cali", round,
                           " type veth peer name eth0 netns ", pod_->pid()));
    if (round == 0)
      SetSandbox(true);
    else
      StartHelper();
    ASSERT_TRUE(Eventually([&] { return MayStartContainer(); })) << round;
    EXPECT_TRUE(HasLink()) << round;
    node_helper_.reset();
    pod_.reset();
    ASSERT_TRUE(Eventually(
        [&] { return !absl::StrContains(node_.Run("ip link"), "cali"); }));
    NewSandbox(absl::StrCat("sandbox", round));
  }
  EXPECT_THAT(ReadValue(scratch_.Path("node-log")),
              Not(HasSubstr("already lent")));
}

TEST_F(ChainConvergenceTest, AnAttachAndARevokeCatchUpWhenTheHostHelperIsBack) {
  StartHelper();
  ASSERT_TRUE(Eventually([&] { return Grant(kHostLink).ok(); }));
  helper_.reset();
  SetSandbox(true);
  EXPECT_FALSE(MayStartContainer());
  EXPECT_THAT(ReadValue(scratch_.Path("node-log")),
              HasSubstr("the host helper is not running"));
  Start();
  EXPECT_TRUE(Eventually([&] { return MayStartContainer(); }));

  // What is left is a reservation, which would last for five minutes.
  SetSandbox(false);
  helper_.reset();
  EXPECT_OK(Revoke());
  Start();
  EXPECT_TRUE(Eventually([&] { return FilesLeft().empty(); }));
}

}  // namespace
}  // namespace drawbridge

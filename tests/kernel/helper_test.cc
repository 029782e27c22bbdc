// The real helper, with no host helper, asked for things by an agent that
// cannot be trusted.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/grpc_support.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/unix_socket.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/helper.grpc.pb.h"
#include "proto/helper.pb.h"
#include "proto/link_settings.pb.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Stub = v1::Helper::Stub;

constexpr uid_t kAgent = 1717;

class HelperTest : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    RequirePrivateNetwork();
    StartGrpc();
  }

  void SetUp() override {
    Shell(
        "for name in good0 uplink0 hidden0 cali0; do ip link add $name up type "
        "veth peer name veth-$name; done; ip route add default dev uplink0");
    scratch_.Write("config.yaml",
                   "net: {exclude: [{name: hidden0}], claimLimits: {maxMtu: "
                   "9000, lockHardwareAddr: true}}");
    Start();
  }

  void TearDown() override {
    helper_.reset();
    Shell(
        "for name in good0 uplink0 hidden0 cali0; do ip link delete $name; "
        "done");
  }

  void Start() {
    helper_.reset();
    std::filesystem::remove(socket_);
    helper_.emplace(
        std::vector<std::string>{"out/bin/drawbridge-helper", "--config",
                                 scratch_.Path("config.yaml"), "--socket",
                                 socket_, "--state-dir", scratch_.Path("state"),
                                 "--cdi-dir", scratch_.Path("cdi"),
                                 "--nri-socket", scratch_.Path("absent"),
                                 "--host-socket", scratch_.Path("absent")},
        scratch_.Path("log"));
    ASSERT_TRUE(Eventually([&] { return ConnectToUnixSocket(socket_).ok(); }))
        << ReadValue(scratch_.Path("log"));
  }

  static v1::GrantRequest Request(const std::string& claim,
                                  const std::string& link) {
    v1::GrantRequest request;
    request.mutable_key()->set_family(v1::FAMILY_NET);
    request.mutable_key()->set_claim_uid(claim);
    request.add_pod_uids("pod");
    request.add_devices()->set_device_id("link/" + link);
    return request;
  }

  absl::StatusOr<v1::GrantResponse> Grant(const v1::GrantRequest& request,
                                          uid_t uid = kAgent) const {
    Stub stub(ChannelFromSocket(ConnectAs(uid, 0, socket_)));
    return CallUnary(&stub, &Stub::Grant, request, absl::Seconds(30));
  }

  absl::Status Revoke(const std::string& claim) const {
    Stub stub(ChannelFromSocket(ConnectAs(kAgent, 0, socket_)));
    return CallUnary(&stub, &Stub::Revoke, Request(claim, "").key(),
                     absl::Seconds(30))
        .status();
  }

  ScratchDirectory scratch_;
  std::string socket_ = scratch_.Path("socket");
  std::optional<Process> helper_;
};

TEST_F(HelperTest, ServesOnlyTheAgentsUid) {
  EXPECT_FALSE(Grant(Request("c1", "good0"), 0).ok());
  EXPECT_FALSE(Grant(Request("c1", "good0"), kAgent + 1).ok());
  EXPECT_THAT(ReadValue(scratch_.Path("log")), HasSubstr("refused uid 1718"));
  EXPECT_OK(Grant(Request("c1", "good0")));
}

TEST_F(HelperTest, GrantsOnlyWhatIsOnOffer) {
  for (const char* link : {"uplink0", "hidden0", "cali0", "lo", "absent"}) {
    EXPECT_THAT(Grant(Request("c1", link)),
                FailsWith(absl::StatusCode::kNotFound, "not on offer"))
        << link;
  }
  EXPECT_THAT(ListDirectory(scratch_.Path("state/grants")), IsEmpty());
}

TEST_F(HelperTest, ChecksSettingsForItself) {
  v1::GrantRequest request = Request("c1", "good0");
  v1::LinkSettings::Interface* interface =
      request.mutable_devices(0)->mutable_link()->mutable_interface();
  interface->set_mtu(9001);
  interface->set_hardware_addr("02:00:00:00:00:01");
  interface->add_addresses("nonsense");
  for (const char* field :
       {"interface.mtu", "interface.hardwareAddr", "interface.addresses[0]"})
    EXPECT_THAT(Grant(request), IsInvalid(field));
  interface->Clear();
  interface->set_mtu(9000);
  EXPECT_OK(Grant(request));
}

TEST_F(HelperTest, TakesNoPathForAUid) {
  EXPECT_THAT(Grant(Request("../../x", "good0")),
              IsInvalid("not a claim's uid"));
  EXPECT_THAT(Revoke("../../x"), IsInvalid("not a claim's uid"));
}

TEST_F(HelperTest, ADeviceHasOneGrantAlsoAfterAKill) {
  EXPECT_THAT(Grant(Request("c1", "good0"))->cdi_device_ids(),
              ElementsAre("drawbridge.dra/net=c1-0"));
  scratch_.Write("cdi/drawbridge.dra-net-stale.json", "{}");
  scratch_.Write("cdi/vendor.json", "{}");
  Start();
  EXPECT_THAT(Grant(Request("c1", "good0"))->cdi_device_ids(),
              ElementsAre("drawbridge.dra/net=c1-0"));
  EXPECT_THAT(
      Grant(Request("c1", "hidden0")),
      FailsWith(absl::StatusCode::kFailedPrecondition, "other devices"));
  EXPECT_THAT(Grant(Request("c2", "good0")),
              FailsWith(absl::StatusCode::kAborted,
                        "still held by the claim with uid c1"));
  EXPECT_THAT(ListDirectory(scratch_.Path("cdi")), ElementsAre("vendor.json"));

  for (int i = 0; i < 2; ++i) EXPECT_OK(Revoke("c1"));
  EXPECT_THAT(ListDirectory(scratch_.Path("state/leases")), IsEmpty());
  EXPECT_OK(Grant(Request("c2", "good0")));
}

}  // namespace

}  // namespace drawbridge

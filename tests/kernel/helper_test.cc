// The real helper, with no host helper, asked for things by an agent that
// cannot be trusted.

#include <unistd.h>

#include <string>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/helper.pb.h"
#include "proto/net_settings.pb.h"
#include "tests/kernel/bpf_programs.h"
#include "tests/kernel/helper_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class HelperTest : public HelperFixture {
 protected:
  void SetUp() override {
    Shell(
        "for name in good0 uplink0 hidden0 cali0; do ip link add $name up type "
        "veth peer name veth-$name; done; ip route add default dev uplink0");
    Start(
        "net: {exclude: [{name: hidden0}], claimLimits: {maxMtu: 9000, "
        "lockHardwareAddr: true}}");
  }

  void TearDown() override {
    Shell(
        "for name in good0 uplink0 hidden0 cali0; do ip link delete $name; "
        "done");
  }

  static v1::GrantRequest Request(const std::string& claim,
                                  const std::string& link) {
    return RequestFor(claim, "link/" + link);
  }
};

TEST_F(HelperTest, GrantsNoLinkWhileItCannotHearTheRuntime) {
  runtime_.reset();
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(Grant(Request("c1", "good0")).status().message(),
                             "is NRI enabled");
  }));
}

TEST_F(HelperTest, NamesTheEbpfProgramsOfALink) {
  if (!AttachNewTcxProgram("good0", "probe"))
    GTEST_SKIP() << "TCX needs Linux 6.6";
  EXPECT_THAT(Device("link/good0").link().tc_filters(), IsEmpty());

  Shell(
      "tc qdisc add dev good0 clsact; tc filter add dev good0 egress bpf "
      "bytecode '1,6 0 0 0'");
  ASSERT_TRUE(Eventually(
      [&] { return Device("link/good0").link().tc_filters_size() == 1; }));
  EXPECT_THAT(Device("link/good0").link().tcx_programs(), ElementsAre("probe"));
}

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
  v1::NetSettings::Interface* interface =
      request.mutable_devices(0)->mutable_net()->mutable_interface();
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

TEST_F(HelperTest, OpensAGrantOfFormatVersion1AndSetsAsideOneThatDisagrees) {
  const std::string record =
      R"({"header":{"formatVersion":1,"bootId":"earlier","key":"net-@"},"devices":[{"id":"link/@"}],
      "request":{"key":{"family":"FAMILY_NET","claimUid":"@"},"podUids":["pod"],"devices":[{"deviceId":"link/@"}]},"uses":[{"link":true}]})";
  scratch_.Write("state/grants/net-good0.json",
                 absl::StrReplaceAll(record, {{"@", "good0"}}));
  scratch_.Write(
      "state/grants/net-torn.json",
      absl::StrReplaceAll(record, {{"@", "torn"}, {R"({"link":true})", ""}}));
  Start("");
  EXPECT_THAT(Grant(Request("c1", "good0")),
              FailsWith(absl::StatusCode::kAborted, "claim with uid good0"));
  EXPECT_THAT(ListDirectory(scratch_.Path("state/grants")),
              ElementsAre("net-good0.json", "net-torn.json.damaged"));
}

TEST_F(HelperTest, MountsAMetadataFileOnlyInItsOwnFolder) {
  auto grant_with = [&](const std::string& path, const std::string& json) {
    v1::GrantRequest request = Request("c1", "good0");
    request.add_metadata_files()->set_path(path);
    request.mutable_metadata_files(0)->set_json(json);
    return Grant(request);
  };
  for (const char* path : {"../../../bin", "/a/b/c", "a/b/c", "a/./c/d", ""})
    EXPECT_THAT(grant_with(path, "{}"), IsInvalid("not the path")) << path;
  EXPECT_THAT(grant_with("a/b/c/d", ""), IsInvalid("has no object"));
  EXPECT_THAT(grant_with("a/b/c/d", std::string(256 << 10, '{')),
              IsInvalid("bytes in all"));
  EXPECT_OK(grant_with("a/b/c/d", "{}"));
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
  Start("");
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

#include "privileged-helper/host/policy.h"

#include <sys/stat.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/device_parts.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "privileged-helper/lending/lender.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

constexpr auto kDenied = absl::StatusCode::kPermissionDenied;

v1::Device Device(const std::string& name,
                  const std::string& pci_address = "") {
  v1::Device device;
  device.mutable_link()->set_name(name);
  device.set_pci_address(pci_address);
  device.set_resettable(!pci_address.empty());
  return device;
}

absl::StatusOr<Lender::Trust> Ask(const std::string& policy, uid_t uid,
                                  const v1::Device& device,
                                  const std::vector<v1::Device>& held = {}) {
  return Policy::Parse(policy, "policy.yaml")->For(uid).Admit(&device, held);
}

TEST(Policy, LendsNothingByDefault) {
  EXPECT_THAT(Ask("", 0, Device("lab0", "0000:3b:02.0")),
              FailsWith(kDenied, "does not lend"));
}

TEST(Policy, NeedsBothTheUserAndTheDevice) {
  const std::string policy =
      "rules: [{users: [1000, '1001'], devices: [{name: 'lab*'}], trusted: "
      "true}]";
  EXPECT_OK(Ask(policy, 1001, Device("lab0")));
  EXPECT_THAT(Ask(policy, 1002, Device("lab0")),
              FailsWith(kDenied, "does not lend"));
  EXPECT_EQ(Ask(policy, 1000, Device("eth0")).status(),
            Policy::Parse(policy, "")->For(1000).Admit(nullptr, {}).status());
}

TEST(Policy, KnowsAccountsAndGroupsByName) {
  EXPECT_OK(Ask("rules: [{users: [root], devices: [{name: a}], trusted: true}]",
                0, Device("a")));
  const std::string by_group =
      "rules: [{groups: [root], devices: [{name: a}], trusted: true}]";
  EXPECT_OK(Ask(by_group, 0, Device("a")));
  EXPECT_THAT(Ask(by_group, 65534, Device("a")),
              FailsWith(kDenied, "does not lend"));
  EXPECT_THAT(Ask(by_group, 1234567, Device("a")),
              FailsWith(kDenied, "does not lend"));
}

TEST(Policy, AnUntrustedUserGetsOnlyWhatCanBeReset) {
  const std::string policy =
      "rules: [{users: [1], devices: [{pciAddress: '3B:02.*'}, {name: "
      "lab0}]}]";
  EXPECT_EQ(Ask(policy, 1, Device("vf", "0000:3b:02.1")).value(),
            Lender::Trust::kResetOnReturn);
  EXPECT_THAT(Ask(policy, 1, Device("lab0")), FailsWith(kDenied, "trusted"));
}

TEST(Policy, AnUntrustedUserGetsAnExclusiveRdmaDeviceWithoutItsLink) {
  const std::string policy =
      "rules: [{users: [1], devices: [{rdmaDevice: 'mlx*'}]}]";
  v1::Device card = Device("ib0");
  card.mutable_rdma()->set_name("mlx4_0");
  EXPECT_THAT(Ask(policy, 1, card), FailsWith(kDenied, "trusted"));
  card.mutable_rdma()->set_exclusive(true);
  const v1::Device lent = Lender::OnTerms(card, Ask(policy, 1, card).value());
  EXPECT_FALSE(CanMoveLink(lent));
  EXPECT_TRUE(CanMoveRdma(lent));
}

TEST(Policy, AQuotaCountsTheDevicesOfItsRule) {
  const std::string policy =
      "rules: [{users: [1], devices: [{name: 'lab*'}], maxDevices: 1, trusted: "
      "true}]";
  EXPECT_OK(Ask(policy, 1, Device("lab1"), {Device("other")}));
  EXPECT_THAT(Ask(policy, 1, Device("lab1"), {Device("lab0")}),
              FailsWith(kDenied, "at most 1"));
}

TEST(Policy, ReportsEveryFaultWithItsLine) {
  const absl::StatusOr<Policy> policy = Policy::Parse(
      "rules:\n  - users: [root]\n  - devices: [{name: "
      "a}]\nreservationSeconds: 0\n",
      "policy.yaml");
  EXPECT_THAT(
      policy,
      IsInvalid("policy.yaml:2: rules[0].devices: name at least one device"));
  EXPECT_THAT(
      policy,
      IsInvalid(
          "policy.yaml:3: rules[1]: name at least one of users and groups"));
  EXPECT_THAT(policy, IsInvalid("policy.yaml:4: reservationSeconds"));
}

TEST(Policy, AnUnknownNameIsReportedAndShutsNobodyElseOut) {
  const std::string text =
      "rules:\n- users: [no-such-user, 7]\n  groups: [no-such-group]\n"
      "  devices: [{name: a}]\n  trusted: true\n";
  EXPECT_OK(Ask(text, 7, Device("a")));
  EXPECT_THAT(Ask(text, 0, Device("a")), FailsWith(kDenied, "does not lend"));
  const Policy policy = Policy::Parse(text, "f").value();
  EXPECT_THAT(policy.unknown_names(),
              IsInvalid("f:2: rules[0].users[0]: this machine does not know "
                        "\"no-such-user\""));
  EXPECT_THAT(policy.unknown_names(), IsInvalid("f:3: rules[0].groups[0]"));
  const auto faulty = Policy::Parse(text + "reservationSeconds: 0\n", "f");
  EXPECT_THAT(faulty, IsInvalid("f:6: reservationSeconds"));
  EXPECT_THAT(faulty, IsInvalid("f:2: rules[0].users[0]"));
}

TEST(Policy, ALaterVersionIsNamedBesideItsNewFields) {
  EXPECT_THAT(Policy::Parse("version: 2\nlater: 1", "f"),
              IsInvalid("f:1: version: this release reads version 1"));
}

TEST(Policy, RefusesAFileThatAnyoneCanWrite) {
  ScratchDirectory scratch;
  const std::string path = scratch.Write("policy.yaml", "");
  EXPECT_OK(Policy::Load(path));
  ASSERT_EQ(chmod(path.c_str(), 0666), 0);
  EXPECT_THAT(Policy::Load(path),
              FailsWith(kDenied, "writable by nobody else"));
}

}  // namespace

}  // namespace drawbridge

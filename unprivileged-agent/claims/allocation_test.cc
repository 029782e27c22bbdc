#include "unprivileged-agent/claims/allocation.h"

#include <string>

#include "absl/status/status.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

Json Claim() {
  return Json::parse(R"({
    "metadata": {"uid": "u1"},
    "status": {
      "reservedFor": [{"resource": "pods", "name": "p", "uid": "p1"}, {"apiGroup": "x", "resource": "pods", "uid": "x"}],
      "allocation": {"devices": {
        "results": [{"request": "gpu", "driver": "other", "device": "gpu-0"},
                    {"request": "nic/fast", "driver": "ours", "pool": "n", "device": "a", "shareID": "s"},
                    {"request": "watch", "driver": "ours", "pool": "n", "device": "b", "adminAccess": true}],
        "config": [{"source": "FromClaim", "requests": ["nic"], "opaque": {"driver": "ours", "parameters": "claim, by parent"}},
                   {"source": "FromClass", "opaque": {"driver": "ours", "parameters": "class, for all"}},
                   {"source": "FromClaim", "requests": ["nic/fast"], "opaque": {"driver": "ours", "parameters": "claim, in full"}},
                   {"source": "FromClaim", "requests": ["nic/slow"], "opaque": {"driver": "ours", "parameters": "another"}},
                   {"source": "FromClaim", "opaque": {"driver": "other", "parameters": "not ours"}}]}}}})");
}

TEST(ReadAllocation, TakesOurDevicesWithTheirConfigsWeakestFirst) {
  const Allocation allocation =
      ReadAllocation(Claim(), {"ns", "c", "u1"}, "ours").value();
  ASSERT_EQ(allocation.devices.size(), 2U);
  EXPECT_EQ(allocation.devices[0].MainRequest(), "nic");
  EXPECT_EQ(Json(allocation.devices[0].configs),
            Json({"class, for all", "claim, by parent", "claim, in full"}));
  EXPECT_TRUE(allocation.devices[1].admin_access);
  ASSERT_EQ(allocation.pods.size(), 1U);
  EXPECT_EQ(allocation.pods[0].uid, "p1");
}

TEST(ReadAllocation, NeedsTheVeryClaimAndItsAllocation) {
  EXPECT_THAT(ReadAllocation(Claim(), {"ns", "c", "u2"}, "ours"),
              FailsWith(absl::StatusCode::kFailedPrecondition, "replaced"));
  EXPECT_THAT(
      ReadAllocation({{"metadata", {{"uid", "u1"}}}}, {"ns", "c", "u1"},
                     "ours"),
      FailsWith(absl::StatusCode::kFailedPrecondition, "not allocated"));
}

TEST(GrantNote, KeepsFormatVersion1) {
  const std::string note =
      R"({"devices":[{"device":"a","pool":"n","shareID":"s"}],"formatVersion":1,"name":"c","namespace":"ns","pods":[{"name":"p","uid":"p1"}],"uid":"u1"})";
  EXPECT_EQ(
      ToGrantNote(ReadAllocation(Claim(), {"ns", "c", "u1"}, "ours").value()),
      note);
  EXPECT_EQ(ToGrantNote(FromGrantNote(note).value()), note);
  EXPECT_THAT(FromGrantNote(R"({"formatVersion":2})"),
              IsInvalid("unknown format"));
}

}  // namespace

}  // namespace drawbridge

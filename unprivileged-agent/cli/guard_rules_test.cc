#include "unprivileged-agent/admission/guard_rules.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "rules/pod_guard.h"
#include "unprivileged-agent/cli/manifests.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr char kObjects[] = R"(
--- {kind: DeviceClass, metadata: {name: theirs}, spec: {selectors: [{cel: {expression: "device.driver == 'gpu.example'"}}]}}
--- {kind: DeviceClass, metadata: {name: ours}, spec: {selectors: [{cel: {expression: "device.driver == 'ours.example'"}}]}}
--- {kind: ResourceClaim, metadata: {name: theirs}, spec: {devices: {requests: [{exactly: {deviceClassName: theirs}}]}}}
--- {kind: ResourceClaim, metadata: {name: either}, spec: {devices: {requests: [{firstAvailable: [{deviceClassName: theirs}, {deviceClassName: ours}]}]}}}
--- {kind: ResourceClaimTemplate, metadata: {name: ours}, spec: {spec: {devices: {requests: [{exactly: {deviceClassName: ours}}]}}}}
--- {kind: ResourceClaim, metadata: {name: lost}, spec: {devices: {requests: [{exactly: {deviceClassName: ours}}]}},
     status: {reservedFor: [{resource: pods, name: last, uid: u}], devices: [{driver: ours.example, conditions: [{type: DeviceUnavailable, status: "True"}]}]}}
)";

PodGuard Guard(const std::string& entry,
               const Json& metadata = Json::object()) {
  const std::vector<Manifest> manifests = ParseManifests(kObjects, "").value();
  ManifestObjects objects(manifests);
  return GuardPod(
             {{"metadata", metadata},
              {"spec", {{"resourceClaims", Json::parse("[" + entry + "]")}}}},
             "", {"ours.example"}, &objects)
      .value();
}

Json Annotations(const std::string& entry,
                 const Json& before = Json::object()) {
  return Json{{"metadata", {{"annotations", before}}}}.patch(
      Guard(entry, {{"annotations", before}}).patch)["metadata"]["annotations"];
}

constexpr char kFromTemplate[] = R"({"resourceClaimTemplateName": "ours"})";

TEST(GuardPod, OnlyAPodThatMayGetOurDevicesRequiresTheHelper) {
  EXPECT_EQ(Annotations(""), Json::object());
  EXPECT_EQ(Annotations(R"({"resourceClaimName": "theirs"})"), Json::object());
  EXPECT_EQ(Annotations(kFromTemplate),
            Json({{kRequiredPluginsAnnotation, R"(["drawbridge"])"}}));
  EXPECT_EQ(
      Annotations(
          R"({"resourceClaimName": "either"}, {"resourceClaimName": "to-come"}, {"resourceClaimName": "theirs"})"),
      Json({{kRequiredPluginsAnnotation, R"(["drawbridge"])"},
            {kSharedClaimsAnnotation, "either,to-come"}}));
}

TEST(GuardPod, OtherPluginsStayRequiredInEveryFormOfTheAnnotation) {
  const std::string key = kRequiredPluginsAnnotation;
  const Json after =
      Annotations(kFromTemplate, {{key + "/pod", "- other\n"},
                                  {key + "/container.main", "[]"},
                                  {"mine", "x"}});
  EXPECT_EQ(after, Json({{key, R"(["drawbridge"])"},
                         {key + "/pod", R"(["other","drawbridge"])"},
                         {key + "/container.main", R"(["drawbridge"])"},
                         {"mine", "x"}}));
  EXPECT_EQ(Guard(kFromTemplate, {{"annotations", after}}).patch,
            Json::array());
}

TEST(GuardPod, AReplacementWaitsUntilItsClaimHasLetGoOfTheLostDevice) {
  const std::string lost = R"({"resourceClaimName": "lost"})";
  const Json owned =
      Json::parse(R"({"ownerReferences": [{"controller": true}]})");
  EXPECT_THAT(Guard(lost, owned).refusal,
              ::testing::HasSubstr("gets another once its last pod has gone"));
  EXPECT_EQ(Guard(R"({"resourceClaimName": "either"})", owned).refusal, "");
  EXPECT_EQ(Guard(lost).refusal, "");
}

}  // namespace

}  // namespace drawbridge

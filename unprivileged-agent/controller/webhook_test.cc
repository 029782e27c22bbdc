#include "unprivileged-agent/controller/webhook.h"

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "settings/node_config.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// The rules themselves are in cli/rule_table_test.cc.
class WebhookTest : public ::testing::Test, public ObjectSource {
 public:
  absl::StatusOr<Json> Find(const std::string&, const std::string&,
                            const std::string&) override {
    return claim_;
  }
  absl::StatusOr<CpuRange> DeviceSize(const std::string&,
                                      const std::string&) override {
    return core_size_;
  }

 protected:
  HttpResponse Post(const std::string& path, const std::string& body) {
    return Webhook(ParseNodeConfig(config_, "", "").value(), "ours", this,
                   {"net.drawbridge.dra", "cpu.drawbridge.dra"},
                   [this] { return unused_; })
        .Answer({"POST", path, body});
  }

  Json Ask(Json request, const std::string& path = "/validate") {
    request["uid"] = "u";
    return JsonAt(ParseJson(Post(path, DumpJson({{"request", request}})).body)
                      .value_or(Json()),
                  "response");
  }

  static Json Pod(const std::string& cpu) {
    Json pod = Json::parse(
        R"({"kind": "Pod", "spec": {"resourceClaims": [{"name": "e", "resourceClaimName": "c"}],
      "containers": [{}, {"resources": {"claims": [{"name": "e"}]}}]}})");
    if (!cpu.empty())
      pod["spec"]["containers"][1]["resources"]["requests"]["cpu"] = cpu;
    return pod;
  }

  Json Mutated(const Json& pod) {
    std::string patch;
    EXPECT_TRUE(absl::Base64Unescape(
        TextAt(Ask({{"object", pod}}, "/mutate"), "patch"), &patch));
    return patch.empty() ? pod : pod.patch(Json::parse(patch));
  }

  std::string config_;
  absl::Status unused_;
  CpuRange core_size_ = {2, 2};
  absl::StatusOr<Json> claim_ =
      Json::parse(R"({"spec": {"devices": {"requests": [
    {"name": "r", "exactly": {"deviceClassName": "cpu.drawbridge.dra", "count": 2}}]}}})");
};

TEST_F(WebhookTest, DeniesOrOnlyWarns) {
  EXPECT_EQ(Ask({{"object", Pod("2")}}),
            Json({{"uid", "u"}, {"allowed", true}}));
  const Json denied = Ask({{"object", Pod("1")}});
  EXPECT_EQ(denied["allowed"], false);
  config_ = "admission: {webhook: warn}";
  EXPECT_EQ(Ask({{"object", Pod("1")}}),
            Json({{"uid", "u"},
                  {"allowed", true},
                  {"warnings", {denied["status"]["message"]}}}));
}

TEST_F(WebhookTest, JudgesOnlyNewPodsAndResizesOutsideItsOwnNamespace) {
  EXPECT_EQ(Ask({{"object", Pod("1")}, {"namespace", "ours"}})["allowed"],
            true);
  Json update = {{"object", Pod("1")}, {"oldObject", Pod("2")}};
  EXPECT_EQ(Ask(update)["allowed"], true);
  update["subResource"] = "resize";
  EXPECT_EQ(Ask(update)["allowed"], false);
}

TEST_F(WebhookTest, JudgesAClassOnlyWhenItsSpecChanges) {
  const Json typo = Json::parse(
      R"({"kind": "DeviceClass", "spec": {"config": [{"opaque": {"driver": "net.drawbridge.dra", "parameters": {"typo": 1}}}]}})");
  EXPECT_EQ(Ask({{"object", typo}, {"oldObject", {{"spec", 1}}}})["allowed"],
            false);
  EXPECT_EQ(Ask({{"object", typo}, {"oldObject", typo}})["allowed"], true);
}

TEST_F(WebhookTest, LeavesAFailedLookupToTheFailurePolicy) {
  claim_ = absl::UnavailableError("away");
  EXPECT_EQ(Post("/validate",
                 DumpJson({{"request", {{"uid", "u"}, {"object", Pod("2")}}}}))
                .code,
            500);
  EXPECT_EQ(
      Ask({{"object",
            {{"kind", "Pod"}, {"spec", {{"containers", {1}}}}}}})["allowed"],
      true);
}

TEST_F(WebhookTest, FillsInOnlyARequestThatIsMissingAndCertain) {
  EXPECT_EQ(Mutated(Pod("")), Pod("2"));
  EXPECT_EQ(Mutated(Pod("1")), Pod("1"));
  Json defaulted = Pod("100m");
  defaulted["spec"]["containers"][1]["name"] = "main";
  defaulted["metadata"]["annotations"]["kubernetes.io/limit-ranger"] =
      "LimitRanger plugin set: cpu, memory request for container main; cpu "
      "limit for container main";
  EXPECT_EQ(
      TextAt(Mutated(defaulted), "spec.containers[1].resources.requests.cpu"),
      "2");
  config_ = "cpu: {mode: core}";
  EXPECT_EQ(Mutated(Pod("")), Pod("4"));
  core_size_ = {1, 2};
  EXPECT_EQ(Mutated(Pod("")), Pod(""));
  config_ = "cpu: {nodeAllocatable: true}";
  EXPECT_EQ(Mutated(Pod("")), Pod(""));
}

TEST_F(WebhookTest, RefusesAnUninstallOnlyWhileItKnowsOfClaimsInUse) {
  EXPECT_EQ(Ask({}, "/uninstall")["allowed"], true);
  unused_ = absl::FailedPreconditionError("default/c");
  EXPECT_EQ(TextAt(Ask({}, "/uninstall"), "status.message"), "default/c");
  unused_ = absl::UnavailableError("away");
  EXPECT_EQ(Ask({}, "/uninstall"), nullptr);
}

TEST_F(WebhookTest, LimitsWhatOneReviewCanCost) {
  auto with_templates = [](int count) {
    return Json{{"object",
                 {{"kind", "JobSet"},
                  {"spec", {{"jobs", Json::array_t(count, Pod("2"))}}}}}};
  };
  EXPECT_EQ(Ask(with_templates(64))["allowed"], true);
  EXPECT_EQ(Ask(with_templates(65))["allowed"], false);
  for (const auto& [pointer, most] :
       {std::pair("/spec/devices/config", 32),
        std::pair("/spec/devices/requests/0/firstAvailable", 8)}) {
    Json claim = {{"kind", "ResourceClaim"}};
    Json& list = claim[Json::json_pointer(pointer)] =
        Json::array_t(most, Json::object());
    EXPECT_EQ(Ask({{"object", claim}})["allowed"], true) << pointer;
    list.push_back(Json::object());
    EXPECT_EQ(Ask({{"object", claim}})["allowed"], false) << pointer;
  }
}

TEST_F(WebhookTest, RefusesWhatIsNoReview) {
  for (const char* body : {"", "[]", R"({"request": 1})"})
    EXPECT_EQ(Post("/validate", body).code, 400) << body;
}

TEST_F(WebhookTest, AdmitsAPodWithItsDriversClaimOnlyOnceItIsGuarded) {
  for (const char* name_space : {"theirs", "ours"}) {
    Json request = {{"object", Pod("2")}, {"namespace", name_space}};
    EXPECT_THAT(TextAt(Ask(request, "/check-guard"), "status.message"),
                ::testing::HasSubstr("the pod lacks the annotations"));
    std::string patch;
    ASSERT_TRUE(
        absl::Base64Unescape(TextAt(Ask(request, "/guard"), "patch"), &patch));
    request["object"]["metadata"] = Json::object();
    request["object"] = request["object"].patch(Json::parse(patch));
    EXPECT_EQ(Ask(request, "/check-guard")["allowed"], true) << name_space;
  }
  claim_ = Json::parse(
      R"({"spec": {"devices": {"requests": [{"name": "r", "exactly": {"deviceClassName": "other"}}]},
    "selectors": [{"cel": {"expression": "device.driver == 'other.example'"}}]}})");
  EXPECT_EQ(Ask({{"object", Pod("")}}, "/check-guard")["allowed"], true);
}

}  // namespace
}  // namespace drawbridge

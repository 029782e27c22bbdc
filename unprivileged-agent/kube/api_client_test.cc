#include "unprivileged-agent/kube/api_client.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/scripted_transport.h"
#include "unprivileged-agent/kube/transport.h"

// What a real API server does only under strain. The rest is in tests/cluster.
namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class ApiClientTest : public ::testing::Test {
 protected:
  void Reply(int code, const std::string& body = "{}",
             std::optional<absl::Duration> retry_after = {}) {
    script_.responses.emplace_back(ApiResponse{code, body, retry_after});
  }

  Script script_;
  ApiClient client_{std::make_unique<ScriptedTransport>(&script_)};
};

TEST_F(ApiClientTest, WaitsAsLongAsItIsAsked) {
  Reply(429, "{}", absl::Seconds(3));
  Reply(503, "{}", absl::Hours(1));
  Reply(200);
  EXPECT_OK(client_.Get("/x"));
  EXPECT_THAT(script_.pauses, ElementsAre(absl::Seconds(3), absl::Seconds(30)));
}

TEST_F(ApiClientTest, BacksOffAndThenGivesUp) {
  for (int i = 0; i < 20; ++i) Reply(429, R"({"message": "busy"})");
  EXPECT_THAT(client_.Get("/x"),
              FailsWith(absl::StatusCode::kUnavailable, "429 busy"));
  ASSERT_EQ(script_.pauses.size(), 10U);
  EXPECT_LT(script_.pauses[0] * 4, script_.pauses[4]);
}

TEST_F(ApiClientTest, DoesNotRepeatAWriteThatMayHaveHappened) {
  Reply(500);
  Reply(201);
  EXPECT_THAT(client_.Create("/x", {}),
              FailsWith(absl::StatusCode::kUnavailable, "500"));
}

TEST_F(ApiClientTest, TriesOnceMoreAfterA401) {
  for (int code : {401, 200, 401, 401, 200}) Reply(code);
  EXPECT_OK(client_.Get("/x"));
  EXPECT_THAT(client_.Get("/x"),
              FailsWith(absl::StatusCode::kUnauthenticated, "401"));
}

TEST_F(ApiClientTest, A403FromAServerThatIsStartingMayPass) {
  Reply(403);
  script_.responses.emplace_back(absl::UnavailableError("refused"));
  for (int code : {403, 200, 403}) Reply(code);
  using enum absl::StatusCode;
  for (absl::StatusCode expected :
       {kPermissionDenied, kUnavailable, kUnavailable, kOk, kPermissionDenied})
    EXPECT_EQ(client_.Get("/x").status().code(), expected);
}

TEST_F(ApiClientTest, StartsAListAgainWhenItsPagesExpire) {
  Reply(200, R"({"items": [1], "metadata": {"continue": "a&b"}})");
  Reply(410);
  Reply(200, R"({"items": null, "metadata": {"continue": "c"}})");
  Reply(200, R"({"items": [2], "metadata": {"resourceVersion": "9"}})");
  const ObjectList list = client_.List({"/x", "a=b,c=d"}).value();
  EXPECT_EQ(Json(list.items), Json({2}));
  EXPECT_EQ(list.resource_version, "9");
  EXPECT_EQ(script_.paths[1],
            "/x?limit=500&continue=a%26b&fieldSelector=a%3Db%2Cc%3Dd");
  EXPECT_THAT(script_.paths[2], Not(HasSubstr("continue")));
}

TEST_F(ApiClientTest, ResumesFromABookmarkAndListsAgainAfter410) {
  Reply(200, R"({"metadata": {"resourceVersion": "1"}})");
  Reply(
      200,
      R"({"type": "ADDED", "object": {"metadata": {"resourceVersion": "2"}}})"
      "\n"
      R"({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "5"}}})"
      "\n");
  script_.responses.emplace_back(absl::UnavailableError("reset"));
  Reply(200, R"({"type": "ERROR", "object": {"code": 410}})"
             "\n");
  Reply(200, R"({"metadata": {"resourceVersion": "8"}})");
  std::vector<std::string> seen;
  client_.Follow(
      {"/x", ""},
      [&](const ObjectList& list) { seen.push_back(list.resource_version); },
      [&](const std::string& type, const Json&) { seen.push_back(type); },
      script_.end.get_token());
  EXPECT_THAT(seen, ElementsAre("1", "ADDED", "8"));
  EXPECT_THAT(script_.paths,
              ElementsAre("/x?limit=500", HasSubstr("resourceVersion=1&"),
                          HasSubstr("resourceVersion=5&"),
                          HasSubstr("resourceVersion=5&"), "/x?limit=500",
                          HasSubstr("resourceVersion=8&")));
  EXPECT_LT(script_.pauses.at(0), script_.pauses.at(2));
}

TEST_F(ApiClientTest, AVersionThatTheServerHasNotReachedIsOutOfRange) {
  Reply(
      200,
      R"({"type": "ERROR", "object": {"code": 504, "details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}}})"
      "\n");
  Reply(200, R"({"type": "ERROR", "object": {"code": 504}})"
             "\n");
  std::string version = "9";
  auto watch = [&] {
    return client_.Watch({"/x", ""}, &version,
                         [](const std::string&, const Json&) {}, {});
  };
  EXPECT_TRUE(absl::IsOutOfRange(watch()));
  EXPECT_TRUE(absl::IsUnavailable(watch()));
}

TEST(UrlEscape, LeavesNoWayOutOfASegment) {
  EXPECT_EQ(UrlEscape("a.b/../c?d#e f"), "a.b%2F..%2Fc%3Fd%23e%20f");
  EXPECT_EQ(UrlEscape(".."), "%2E%2E");
}

TEST(ParseJson, RefusesDeepNestingButNotBracketsInText) {
  EXPECT_THAT(ParseJson(std::string(513, '[') + std::string(513, ']')),
              IsInvalid("deeper than 512"));
  EXPECT_OK(ParseJson("\"\\\"" + std::string(513, '[') + "\""));
}

}  // namespace

}  // namespace drawbridge

#include "unprivileged-agent/controller/webhook.h"

#include <string>

#include "base/node_config.h"
#include "base/sysfs.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

HttpResponse Post(const std::string& body) {
  return AnswerWebhook({"POST", "/validate", body},
                       MakeFamilies(LoadNodeConfig("", "").value(), Sysfs()));
}

Json Class(const std::string& driver) {
  return {{"kind", "DeviceClass"},
          {"spec",
           {{"config",
             {{{"opaque",
                {{"driver", driver}, {"parameters", {{"typo", 1}}}}}}}}}}};
}

Json Verdict(const Json& object, const Json& old = nullptr) {
  return JsonAt(
      Json::parse(
          Post(DumpJson(
                   {{"request",
                     {{"uid", "u"}, {"object", object}, {"oldObject", old}}}}))
              .body),
      "response");
}

TEST(Webhook, JudgesOnlyOurOwnNewConfigs) {
  const Json denied = Verdict(Class("net.drawbridge.dra"));
  EXPECT_EQ(denied["allowed"], false);
  EXPECT_EQ(denied["uid"], "u");
  EXPECT_THAT(TextAt(denied, "status.message"),
              ::testing::StartsWith(
                  "spec.config[0].opaque.parameters.typo: unknown field"));
  EXPECT_EQ(Verdict(Class("gpu.example"))["allowed"], true);
  EXPECT_EQ(Verdict(Class("net.drawbridge.dra"),
                    Class("net.drawbridge.dra"))["allowed"],
            true);
}

TEST(Webhook, RefusesWhatIsNoReview) {
  for (const char* body : {"", "[]", R"({"request": 1})"})
    EXPECT_EQ(Post(body).code, 400) << body;
}

}  // namespace

}  // namespace drawbridge

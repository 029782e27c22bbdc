#include "unprivileged-agent/controller/waiting_claims.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using ::testing::HasSubstr;

Json Claim(const std::string& name, const std::string& device_class) {
  Json claim = {{"metadata", {{"namespace", "n"}, {"name", name}}}};
  claim["spec"]["devices"]["requests"][0]["exactly"]["deviceClassName"] =
      device_class;
  return SummarizeClaim(claim);
}

Json Pod(const std::string& claim, const std::string& scheduler_message) {
  Json pod = {{"metadata", {{"namespace", "n"}}}};
  pod["spec"]["resourceClaims"][0]["resourceClaimName"] = claim;
  pod["status"]["conditions"][0] = {{"type", "PodScheduled"},
                                    {"message", scheduler_message}};
  return pod;
}

TEST(WaitingClaims, CountsEachOfOurClaimsOnceIfTheSchedulerBlamesIt) {
  const std::string blame = "1 cannot allocate all claims";
  const std::vector<Json> classes(
      1, Json::parse(R"({"metadata": {"name": "theirs"},
      "spec": {"selectors": [{"cel": {"expression": "device.driver == 'b.example'"}}]}})"));
  const std::string text = WaitingClaimsText(
      {"a.example"},
      {Pod("shared", blame), Pod("shared", blame), Pod("foreign", blame),
       Pod("free", "1 Insufficient memory"), Pod("absent", "")},
      {Claim("shared", "a.example"), Claim("foreign", "theirs"),
       Claim("free", "a.example")},
      classes);
  for (const char* line :
       {"not-allocated\"} 1\n", "not-created\"} 1\n", "not-prepared\"} 0\n"})
    EXPECT_THAT(text, HasSubstr(absl::StrCat(R"({claim_namespace="n",reason=")",
                                             line)));
}

}  // namespace
}  // namespace drawbridge

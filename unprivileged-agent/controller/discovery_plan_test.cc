#include "unprivileged-agent/controller/discovery_plan.h"

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/report.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// Of a configuration, when each node has found one of these.
std::string Readiness(const std::vector<Finding>& findings) {
  const Json configuration = {{"metadata", {{"name", "meters"}}}};
  // One node is not selected, and says nothing of it.
  std::vector<Json> reports = {Json::object()};
  for (const Finding& finding : findings)
    reports.emplace_back()["spec"]["configurations"]["meters"] =
        ReportedOutcome(configuration, finding);
  const Json status =
      ConfigurationStatus(configuration, absl::OkStatus(), reports, {});
  return TextAt(status, "conditions[0].status") + " " +
         TextAt(status, "conditions[0].reason");
}

TEST(ConfigurationStatus, NeedsItsHandlerOnOneNodeOnly) {
  const Finding lacking{.lacks_handler = true};
  EXPECT_EQ(Readiness({lacking, lacking}), "False NoHandler");
  EXPECT_EQ(Readiness({lacking, Finding()}), "True Discovering");
  EXPECT_EQ(Readiness({lacking, {.error = absl::UnavailableError("dead")}}),
            "False DiscoveryFailed");
  EXPECT_EQ(Readiness({}), "True Discovering");
}

}  // namespace

}  // namespace drawbridge

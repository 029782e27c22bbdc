#include "batch/run/plan.h"

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

std::vector<HostFacts> TwoHosts() {
  return {{"one", "u7s-one", {8, 16, 24}, {100}, "0-3", "0-3"},
          {"two", "u7s-two", {24, 16}, {101, 5}, "4-7", "4-7"}};
}

TEST(Plan, HasPortsAndANetworkThatAreFreeOnEveryHost) {
  std::vector<HostFacts> hosts = TwoHosts();
  const Plan plan = MakePlan(hosts).value();
  EXPECT_EQ(plan.first_port, 16);
  EXPECT_EQ(plan.network, 102);
  EXPECT_EQ(DumpJson(plan.values), R"({"config":{"gpu":{"enabled":true}}})");
  hosts[1].blocks = {32};
  EXPECT_THAT(
      MakePlan(hosts),
      FailsWith(
          absl::StatusCode::kResourceExhausted,
          "two: the ports that are free on the other hosts are in use here"));
  EXPECT_THAT(MakePlan({hosts[0], hosts[0]}),
              IsInvalid("one: two tasks are on hosts of this name"));
}

TEST(Plan, KeepsEachNodeOffTheCpusAndGpusOfOthers) {
  std::vector<HostFacts> hosts = TwoHosts();
  hosts[0].free_cpus = "";
  hosts[1].free_cpus = "6-7";
  hosts[1].gpus_of_others = {"0000:3b:00.0"};
  const Plan plan =
      MakePlan({hosts[0], HostFacts::FromJson(hosts[1].ToJson())}).value();
  EXPECT_EQ(
      DumpJson(plan.values["jobOverrides"]),
      R"([{"cpu":{"enabled":false},"nodes":["u7s-one"]},)"
      R"({"cpu":{"allowedCpus":"6-7"},"gpu":{"exclude":[{"pciAddress":"0000:3b:00.0"}]},"nodes":["u7s-two"]}])");
  EXPECT_EQ(
      plan.warnings.at(1),
      "two: another run has some of the CPUs 4-7, so claims can have only 6-7");
}

}  // namespace

}  // namespace drawbridge

#include "unprivileged-agent/kube/node_affinity.h"

#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

Json Node() {
  return Json::parse(
      R"({"metadata": {"name": "one", "labels": {"a.example/rack": "7"}}})");
}

TEST(MayRunOn, NeedsEveryLabelOfTheSelector) {
  EXPECT_TRUE(MayRunOn(Json(), Node()));
  EXPECT_TRUE(MayRunOn(
      Json::parse(R"({"spec": {"nodeSelector": {"a.example/rack": "7"}}})"),
      Node()));
  EXPECT_FALSE(MayRunOn(
      Json::parse(
          R"({"spec": {"nodeSelector": {"a.example/rack": "7", "gpu": ""}}})"),
      Node()));
}

TEST(MayRunOn, NeedsOneWholeTermOfTheAffinity) {
  for (
      const auto& [terms, may] : std::vector<std::pair<const char*, bool>>{
          {R"([{"matchExpressions": [{"key": "a.example/rack", "operator": "In", "values": ["6", "7"]}]}])",
           true},
          {R"([{"matchExpressions": [{"key": "a.example/rack", "operator": "NotIn", "values": ["7"]}]}])",
           false},
          {R"([{"matchExpressions": [{"key": "gpu", "operator": "DoesNotExist"}]}])",
           true},
          {R"([{"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}])",
           false},
          {R"([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["two"]}]}])",
           false},
          {R"([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["two"]}]},
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["one"]}]}])",
           true}}) {
    Json pod;
    pod["spec"]["affinity"]["nodeAffinity"]
       ["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
           Json::parse(terms);
    EXPECT_EQ(MayRunOn(pod, Node()), may) << terms;
  }
}

}  // namespace

}  // namespace drawbridge

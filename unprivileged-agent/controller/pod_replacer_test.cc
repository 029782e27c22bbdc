#include "unprivileged-agent/controller/pod_replacer.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

TEST(ShouldReplace, OnlyAnOwnedPodThatDoesNoWorkUnlessItAsks) {
  const Json starting = Json::parse(
      R"({"metadata": {"ownerReferences": [{"kind": "Job", "controller": true}]},
      "spec": {"nodeName": "n", "initContainers": [{"name": "init"}, {"name": "sidecar", "restartPolicy": "Always"}]}, "status": {"phase": "Pending"}})");
  const std::string runs =
      R"("status": {"phase": "Running", "containerStatuses": [{"state": {"running": {}}}, {"state": {"waiting": {}}}]})";
  const std::string wish =
      R"("metadata": {"annotations": {"drawbridge.dra/replace": )";
  for (
      const auto& [change, is_replaced] :
      std::vector<std::pair<std::string, bool>>{
          {"", true},
          {R"("status": {"phase": "Running", "containerStatuses": [{"state": {"waiting": {}}}]})",
           true},
          {R"("status": {"initContainerStatuses": [{"name": "sidecar", "state": {"running": {}}}]})",
           true},
          {R"("status": {"initContainerStatuses": [{"name": "init", "state": {"running": {}}}]})",
           false},
          {runs, false},
          {absl::StrCat(runs, ",", wish, R"("always"}})"), true},
          {wish + R"("never"}})", false},
          // It has done its work, and its phase is about to say so.
          {R"("status": {"phase": "Running", "containerStatuses": [{"state": {"terminated": {}}}]})",
           false},
          {absl::StrCat(R"("status": {"phase": "Succeeded"},)", wish,
                        R"("always"}})"),
           false},
          {R"("metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"})",
           false},
          {R"("spec": {"nodeName": null})", false},
          {R"("metadata": {"ownerReferences": null})", false},
          {R"("metadata": {"ownerReferences": [{"kind": "Job"}]})", false},
          {R"("metadata": {"ownerReferences": [{"kind": "Node", "controller": true}]})",
           false}}) {
    Json pod = starting;
    pod.merge_patch(Json::parse(absl::StrCat("{", change, "}")));
    EXPECT_EQ(ShouldReplace(pod), is_replaced) << change;
  }
}

}  // namespace

}  // namespace drawbridge

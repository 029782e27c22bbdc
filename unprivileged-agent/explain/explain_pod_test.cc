// The cases that need several nodes or made-up states. tests/cluster has the
// rest, with the real scheduler.

#include "unprivileged-agent/explain/explain_pod.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"

namespace drawbridge {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

Json Parse(const char* text) { return Json::parse(text); }

Json Named(const std::string& name, Json spec = {}) {
  return {{"metadata", {{"name", name}, {"uid", name}}},
          {"spec", std::move(spec)}};
}

Json Slice(const std::string& node, int devices, int generation = 1) {
  Json spec = {{"driver", "d"},
               {"nodeName", node},
               {"pool", {{"name", node}, {"generation", generation}}}};
  for (int i = 0; i < devices; ++i)
    spec["devices"].push_back({{"name", absl::StrCat("dev", i)},
                               {"attributes", {{"number", {{"int", i}}}}}});
  Json slice = Named(node, spec);
  slice["metadata"]["labels"][kManagedLabel] = "node";
  return slice;
}

// The pod p waits for the claim c, which asks for one device. Of two nodes,
// only node2 has one.
class ExplainPodTest : public ::testing::Test {
 protected:
  ExplainPodTest() {
    view.pod = Named(
        "p",
        Parse(
            R"({"resourceClaims": [{"name": "c", "resourceClaimName": "c"}]})"));
    view.pod["status"]["conditions"] = Parse(
        R"([{"type": "PodScheduled", "message": "2 cannot allocate all claims."}])");
    view.claims.emplace().push_back(Named(
        "c",
        Parse(
            R"({"devices": {"requests": [{"name": "r", "exactly": {"deviceClassName": "k"}}]}})")));
    view.has_all_claims = true;
    view.classes = std::vector<Json>(1, Named("k"));
    view.nodes = std::vector<Json>{Named("node1"), Named("node2")};
    view.slices = std::vector<Json>{Slice("node1", 0), Slice("node2", 1)};
  }

  Json& Devices() { return view.claims->at(0)["spec"]["devices"]; }

  void AddHolder(const std::string& name, bool is_admin = false) {
    Json& claim = view.claims->emplace_back(Named(name));
    claim["status"]["allocation"]["devices"]["results"].push_back(
        {{"driver", "d"},
         {"pool", "node2"},
         {"device", "dev0"},
         {"adminAccess", is_admin}});
    claim["status"]["reservedFor"].push_back(
        {{"resource", "pods"}, {"name", name}, {"uid", name}});
  }

  std::string Text() const {
    const Explanation explanation = ExplainPod(view);
    std::string text;
    for (const PodFinding& one : explanation.findings)
      absl::StrAppend(&text, one.cause, ": ", one.text, " ",
                      absl::StrJoin(one.details, "; "), " ", one.fix, "\n");
    return text + absl::StrJoin(explanation.notes, "\n");
  }

  ClusterView view;
};

TEST_F(ExplainPodTest, BlamesNothingWhereADeviceIsFree) {
  AddHolder("observer", /*is_admin=*/true);
  EXPECT_THAT(Text(), StartsWith("unknown: "));
  EXPECT_THAT(Text(), HasSubstr("seem free on node2."));
  AddHolder("other");
  EXPECT_THAT(Text(), StartsWith("held: "));
  EXPECT_THAT(Text(), Not(HasSubstr("observer")));
}

TEST_F(ExplainPodTest, SaysWhatKeepsThePodFromTheNodeWithTheDevice) {
  Json& node = view.nodes->at(1);
  node["spec"]["taints"] = Parse(R"([{"key": "gpu", "effect": "NoSchedule"}])");
  EXPECT_THAT(
      Text(),
      HasSubstr("node2: the pod does not tolerate its taint gpu:NoSchedule"));
  view.pod["spec"]["tolerations"] = Parse(R"([{"operator": "Exists"}])");
  EXPECT_THAT(Text(), StartsWith("unknown: "));
  view.nodes->at(0)["metadata"]["labels"]["zone"] = "a";
  view.pod["spec"]["nodeSelector"]["zone"] = "a";
  EXPECT_THAT(Text(), StartsWith("node: "));
  EXPECT_THAT(
      Text(),
      HasSubstr("node2: the pod's nodeSelector or affinity rules it out"));
  view.nodes.reset();
  EXPECT_THAT(Text(), StartsWith("unknown: "));
}

TEST_F(ExplainPodTest, DoesNotAddUpTheDevicesOfTwoNodes) {
  view.slices->at(0) = Slice("node1", 1);
  Devices()["requests"][0]["exactly"]["count"] = 2;
  EXPECT_THAT(Text(), StartsWith("too-few: "));
  view.slices->at(0)["spec"].erase("nodeName");
  view.slices->at(0)["spec"]["allNodes"] = true;
  EXPECT_THAT(Text(), HasSubstr("seem free on node2."));
}

TEST_F(ExplainPodTest, GoesByAPoolsLatestGenerationAndSaysWhyItIsEmpty) {
  Json& empty = view.slices->emplace_back(Slice("node2", 0, /*generation=*/2));
  empty["metadata"]["annotations"][kNoDevicesAnnotation] = "no cpuset";
  EXPECT_THAT(Text(), StartsWith("no-devices: "));
  EXPECT_THAT(Text(), HasSubstr("node2: no cpuset"));
}

TEST_F(ExplainPodTest, IgnoresTheHostHelperOfANodeWhereThePodCannotRun) {
  AddHolder("other");
  view.slices->at(0)["metadata"]["annotations"][kHostHelperAnnotation] = "down";
  EXPECT_THAT(Text(), StartsWith("host-helper: The host helper of node1 "));
  view.nodes->at(0)["spec"]["taints"] =
      Parse(R"([{"key": "k", "effect": "NoExecute"}])");
  EXPECT_THAT(Text(), StartsWith("held: "));
}

TEST_F(ExplainPodTest, BlamesARollingUpdateOnlyIfItEndsNoOldPod) {
  auto owned = [](const std::string& name, const std::string& owner,
                  const char* revision = "") {
    Json object = Named(name);
    object["metadata"]["ownerReferences"].push_back(
        {{"controller", true}, {"uid", owner}});
    object["metadata"]["annotations"]["deployment.kubernetes.io/revision"] =
        revision;
    return object;
  };
  AddHolder("old");
  view.pod["metadata"] = owned("p", "set2")["metadata"];
  view.pods = std::vector<Json>(1, owned("old", "set1"));
  view.replica_sets =
      std::vector<Json>{owned("set1", "web", "1"), owned("set2", "web", "2")};
  view.workload = owned("web", "", "2");
  view.workload["spec"] = Parse(
      R"({"replicas": 3, "strategy": {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}}})");
  EXPECT_THAT(Text(), StartsWith("rolling-update: "));
  view.workload["spec"]["replicas"] = 4;
  EXPECT_THAT(Text(), StartsWith("held: "));
  view.workload["spec"]["replicas"] = 1;
  view.pods->at(0)["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z";
  EXPECT_THAT(Text(), HasSubstr("old, which is ending"));
}

TEST_F(ExplainPodTest, GivesUpOnASearchThatWouldNotEnd) {
  // 32 requests with 8 alternatives each, for 31 devices.
  view.slices = std::vector<Json>(1, Slice("node2", 31));
  Json request;
  for (int i = 0; i < 8; ++i)
    request["firstAvailable"].push_back(
        {{"name", absl::StrCat("a", i)}, {"deviceClassName", "k"}});
  Devices()["requests"] = Json::array_t(32, request);
  EXPECT_THAT(Text(), StartsWith("unknown: "));
}

TEST_F(ExplainPodTest, PassesOnWhatTheNodeReports) {
  view.pod["spec"]["nodeName"] = "node2";
  view.claims->at(0)["status"]["allocation"] = Json::object();
  EXPECT_THAT(Text(), StartsWith("unknown: No container has started"));
  Json& status = view.claims->at(0)["status"]["devices"] =
      Parse(R"([{"device": "dev0", "conditions": [
      {"type": "Ready", "status": "False", "reason": "AttachFailed", "message": "no server has given a lease"}]}])");
  EXPECT_THAT(Text(), StartsWith("node-failure: "));
  EXPECT_THAT(Text(), HasSubstr("Start a DHCP server"));
  status[0]["conditions"].push_back(
      {{"type", kUnavailableCondition}, {"status", "True"}});
  EXPECT_THAT(Text(), StartsWith("device-unavailable: "));
  view.pod["status"] = Parse(
      R"({"phase": "Running", "containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 1}}}]})");
  EXPECT_THAT(ExplainPod(view).summary, HasSubstr("main has failed"));
  view.pod["status"]["phase"] = "Succeeded";
  EXPECT_EQ(Text(), "");
}

}  // namespace
}  // namespace drawbridge

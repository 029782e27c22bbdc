#include "unprivileged-agent/net/cluster_ranges.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/scripted_transport.h"
#include "unprivileged-agent/kube/transport.h"

namespace drawbridge {
namespace {

using ::testing::UnorderedElementsAre;

class ClusterRangesTest : public ::testing::Test {
 protected:
  // In the order of asking.
  enum Source {
    kServices,
    kNodes,
    kCilium,
    kCalico,
    kKubeadm,
    kOwnNode,
    kSources
  };

  absl::StatusOr<std::vector<std::string>> Ranges(
      const std::map<Source, ApiResponse>& answers) {
    script_.responses.assign(kSources, ApiResponse{404, "{}"});
    for (const auto& [source, answer] : answers)
      script_.responses[source] = answer;
    return ranges_.Get();
  }

  Script script_;
  ApiClient api_{std::make_unique<ScriptedTransport>(&script_)};
  ClusterRanges ranges_{&api_, "node1"};
};

TEST_F(ClusterRangesTest, NodesRangesAreSpannedUnlessTheyAreFarApart) {
  EXPECT_THAT(
      Ranges(
          {{kServices,
            {200,
             R"({"items": [{"spec": {"cidrs": ["10.96.0.0/16", "fd00:96::/112"]}}]})"}},
           {kNodes,
            {200, R"({"items": [{"spec": {"podCIDRs": ["10.244.0.0/24"]}},
                          {"spec": {"podCIDRs": ["10.244.3.0/24"]}}, {"spec": {"podCIDRs": ["172.16.0.0/24"]}}, {}]})"}},
           {kCilium,
            {200,
             R"({"items": [{"spec": {"ipam": {"podCIDRs": ["10.0.0.0/24"]}}},
                          {"spec": {"ipam": {"podCIDRs": ["10.0.1.0/24"]}}}]})"}},
           {kOwnNode,
            {200,
             R"({"status": {"addresses": [{"address": "192.0.2.1"}, {"address": "node1"}]}})"}}})
          .value(),
      UnorderedElementsAre("10.96.0.0/16", "fd00:96::/112", "10.244.0.0/22",
                           "172.16.0.0/24", "10.0.0.0/23", "192.0.2.1/32",
                           "169.254.20.10/32"));
}

TEST_F(ClusterRangesTest, OnlyPoolsThatAreForPodsCount) {
  EXPECT_THAT(
      Ranges(
          {{kCalico, {200, R"({"items": [{"spec": {"cidr": "192.168.0.0/16"}},
                          {"spec": {"cidr": "10.1.0.0/16", "disabled": false, "allowedUses": ["Tunnel", "Workload"]}},
                          {"spec": {"cidr": "10.2.0.0/16", "disabled": true}},
                          {"spec": {"cidr": "10.3.0.0/16", "allowedUses": ["LoadBalancer"]}}]})"}},
           {kKubeadm, {200, R"({"data": {"ClusterConfiguration":
                          "networking:\n  podSubnet: 10.244.0.0/16,fd00:244::/56\n"}})"}}})
          .value(),
      UnorderedElementsAre("192.168.0.0/16", "10.1.0.0/16", "10.244.0.0/16",
                           "fd00:244::/56", "169.254.20.10/32"));
}

TEST_F(ClusterRangesTest, AServerThatIsAwayIsAFailureAndOneThatRefusesIsNot) {
  EXPECT_FALSE(Ranges({{kServices, {503, "{}"}}}).ok());
  EXPECT_THAT(
      Ranges(
          {{kCalico, {403, "{}"}},
           {kKubeadm,
            {200, R"({"data": {"ClusterConfiguration": "networking: 1"}})"}}})
          .value(),
      UnorderedElementsAre("169.254.20.10/32"));
}

}  // namespace

}  // namespace drawbridge

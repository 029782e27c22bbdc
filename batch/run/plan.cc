#include "batch/run/plan.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

std::vector<int> NumbersAt(const Json& json, const char* key) {
  std::vector<int> numbers;
  for (const Json& item : ListAt(json, key)) {
    if (item.is_number_integer()) numbers.push_back(item.get<int>());
  }
  return numbers;
}

absl::StatusOr<int> CommonBlock(const std::vector<HostFacts>& hosts) {
  std::vector<int> common = hosts[0].blocks;
  for (const HostFacts& host : hosts) {
    std::erase_if(common, [&](int block) {
      return std::ranges::count(host.blocks, block) == 0;
    });
    if (common.empty())
      return absl::ResourceExhaustedError(
          host.host +
          ": the ports that are free on the other hosts are in use here; give "
          "more with --ports");
  }
  return common[0];
}

// From Usernetes' own 10.100, and below its pods' 10.244.
absl::StatusOr<int> UnusedNetwork(const std::vector<HostFacts>& hosts) {
  std::set<int> used;
  for (const HostFacts& host : hosts)
    used.insert(host.networks.begin(), host.networks.end());
  for (int network = 100; network < 244; ++network) {
    if (!used.contains(network)) return network;
  }
  return absl::ResourceExhaustedError(
      "the hosts use every network from 10.100.0.0/16 to 10.243.0.0/16");
}

// The node's cgroup keeps it to the job's CPUs, and as a rule to its GPUs. This
// adds what a cgroup cannot.
void AddOverride(const HostFacts& host, Plan* plan) {
  Json override = {{"nodes", Json::array({host.node})}};
  if (host.free_cpus != host.cpus) {
    override["cpu"] = host.free_cpus.empty()
                          ? Json{{"enabled", false}}
                          : Json{{"allowedCpus", host.free_cpus}};
    plan->warnings.push_back(absl::StrCat(
        host.host, ": another run has some of the CPUs ", host.cpus,
        ", so claims can have ",
        host.free_cpus.empty() ? "none" : "only " + host.free_cpus));
  }
  for (const std::string& address : host.gpus_of_others)
    override["gpu"]["exclude"].push_back({{"pciAddress", address}});
  if (override.size() > 1) plan->values["jobOverrides"].push_back(override);
}

}  // namespace

Json HostFacts::ToJson() const {
  return {{"host", host},
          {"node", node},
          {"blocks", blocks},
          {"networks", networks},
          {"cpus", cpus},
          {"freeCpus", free_cpus},
          {"gpusOfOthers", gpus_of_others}};
}

HostFacts HostFacts::FromJson(const Json& json) {
  HostFacts facts{TextAt(json, "host"),      TextAt(json, "node"),
                  NumbersAt(json, "blocks"), NumbersAt(json, "networks"),
                  TextAt(json, "cpus"),      TextAt(json, "freeCpus")};
  for (const Json& address : ListAt(json, "gpusOfOthers")) {
    if (address.is_string())
      facts.gpus_of_others.push_back(address.get<std::string>());
  }
  return facts;
}

absl::StatusOr<Plan> MakePlan(const std::vector<HostFacts>& hosts) {
  Plan plan;
  std::set<std::string> nodes;
  // No vendor's driver serves the GPUs of a new cluster.
  plan.values["config"]["gpu"]["enabled"] = true;
  for (const HostFacts& host : hosts) {
    if (!nodes.insert(host.node).second)
      return absl::InvalidArgumentError(
          host.host +
          ": two tasks are on hosts of this name; start one on each host");
    AddOverride(host, &plan);
  }
  ASSIGN_OR_RETURN(plan.first_port, CommonBlock(hosts));
  ASSIGN_OR_RETURN(plan.network, UnusedNetwork(hosts));
  return plan;
}

}  // namespace drawbridge

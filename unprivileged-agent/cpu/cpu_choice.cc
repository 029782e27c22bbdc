#include "unprivileged-agent/cpu/cpu_choice.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/cpu_set.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/cpu/cpu_family.h"
#include "unprivileged-agent/cpu/cpu_layout.h"
#include "unprivileged-agent/cpu/cpu_packing.h"
#include "unprivileged-agent/cpu/cpu_topology.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

// A device with no consumed capacity is taken whole.
absl::StatusOr<size_t> AmountOf(const v1::CpuConfig& config,
                                const AllocatedDevice& allocated,
                                const CpuDevice& device) {
  const std::string key = config.driver_name() + "/cpu";
  if (!allocated.consumed_capacity.contains(key)) return device.cpus.size();
  const std::optional<Quantity> amount =
      ParseQuantity(allocated.consumed_capacity[key]);
  if (!amount || !amount->is_whole() || amount->millis <= 0)
    return absl::InvalidArgumentError(
        absl::StrCat(key, " must be a whole number of CPUs, not ",
                     DumpJson(allocated.consumed_capacity[key])));
  return amount->millis / 1000;
}

v1::CpuClaimConfig::Settings SettingsOf(const AllocatedDevice& allocated) {
  v1::CpuClaimConfig config;
  Problems already_reported;
  for (const Json& parameters : allocated.configs)
    ReadCpuClaimConfig(parameters, "", &config, &already_reported);
  return config.cpu_config();
}

absl::StatusOr<CpuSet> Take(const v1::CpuConfig& config,
                            const CpuTopology& topology,
                            const CpuDevice& device,
                            const AllocatedDevice& allocated,
                            const CpuSet& held) {
  ASSIGN_OR_RETURN(const size_t amount, AmountOf(config, allocated, device));
  CpuSet candidates = device.cpus;
  if (const v1::CpuClaimConfig::Settings settings = SettingsOf(allocated);
      settings.has_cpuset()) {
    candidates = Intersection(candidates, CpusIn(settings.cpuset()));
    if (candidates.size() < amount)
      return absl::InvalidArgumentError(
          absl::StrCat("cpuConfig.cpuset: ", Quoted(settings.cpuset()),
                       " must name ", amount, " of the CPUs of ", device.name,
                       ", which are ", FormatCpuList(device.cpus)));
  }
  const CpuSet free = Without(candidates, held);
  if (free.size() < amount)
    return absl::AbortedError(
        absl::StrCat("other claims hold the CPUs ",
                     FormatCpuList(Intersection(candidates, held)), " of ",
                     device.name, ", which leaves fewer than ", amount));
  return PackCpus(topology, free, amount);
}

absl::StatusOr<std::string> MemoryNodesOf(const CpuTopology& topology,
                                          const v1::CpuPool& pool,
                                          const CpuSet& cpus) {
  CpuSet nodes;
  // Without NUMA there is nothing to choose.
  for (const auto& [node, unused] : topology.GroupBy(&Cpu::numa_node, cpus)) {
    if (node >= 0) nodes.insert(node);
  }
  if (const CpuSet lacking = Without(nodes, CpusIn(pool.memory_nodes()));
      !lacking.empty())
    return absl::FailedPreconditionError(absl::StrCat(
        "cpuConfig.bindMemory: this node has no memory on the NUMA node ",
        FormatCpuList(lacking)));
  return FormatCpuList(nodes);
}

absl::Status CheckRequest(const v1::CpuConfig& config,
                          const CpuTopology& topology,
                          const AllocatedDevice& allocated,
                          const CpuSet& cpus) {
  const v1::CpuClaimConfig::Settings settings = SettingsOf(allocated);
  if (settings.has_cpuset() && CpusIn(settings.cpuset()) != cpus)
    return absl::InvalidArgumentError(absl::StrCat(
        "cpuConfig.cpuset: ", Quoted(settings.cpuset()),
        " is not what was allocated, which is ", cpus.size(), " CPUs"));
  if (const CpuSet strays = Without(cpus, topology.WholeCores(cpus));
      config.whole_cores_only() && !strays.empty())
    return absl::InvalidArgumentError(absl::StrCat(
        "this node gives only whole cores (cpu.wholeCoresOnly), and the CPUs ",
        FormatCpuList(strays), " would come without their siblings"));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<v1::CpuGrant>> ChooseCpus(
    const v1::CpuConfig& config, const CpuTopology& topology,
    const std::vector<CpuDevice>& layout, const v1::CpuPool& pool,
    const std::vector<AllocatedDevice>& allocated) {
  CpuSet held;
  for (const v1::CpuPool::Assignment& assignment : pool.assignments())
    AddAll(CpusIn(assignment.grant().cpus()), &held);

  // Requests that name their CPUs go first, so that no other takes those.
  std::vector<size_t> order(allocated.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(
      order, [&](size_t i) { return SettingsOf(allocated[i]).has_cpuset(); });

  std::vector<v1::CpuGrant> grants(allocated.size());
  std::map<std::string, CpuSet> by_request;
  for (const size_t i : order) {
    auto device =
        std::ranges::find(layout, allocated[i].name, &CpuDevice::name);
    if (device == layout.end())
      return absl::NotFoundError(Quoted(allocated[i].name) +
                                 " is not on offer on this node");
    ASSIGN_OR_RETURN(const CpuSet cpus,
                     Take(config, topology, *device, allocated[i], held));
    grants[i].set_cpus(FormatCpuList(cpus));
    if (SettingsOf(allocated[i]).bind_memory()) {
      ASSIGN_OR_RETURN(*grants[i].mutable_memory_nodes(),
                       MemoryNodesOf(topology, pool, cpus));
    }
    AddAll(cpus, &held);
    AddAll(cpus, &by_request[allocated[i].request]);
  }
  for (const AllocatedDevice& device : allocated)
    RETURN_IF_ERROR(
        CheckRequest(config, topology, device, by_request[device.request]));
  return grants;
}

}  // namespace drawbridge

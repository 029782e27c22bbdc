#include "inventory/node_cpus.h"

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/cpu_set.h"
#include "base/files.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

NodeCpus DivideCpus(const v1::CpuConfig& config, const CpuSet& all,
                    const CpuSet& memory_nodes) {
  const CpuSet allowed = config.allowed_cpus().empty()
                             ? all
                             : Intersection(all, CpusIn(config.allowed_cpus()));
  const CpuSet reserved = CpusIn(config.reserved_cpus());
  NodeCpus cpus{.all = all,
                .memory_nodes = memory_nodes,
                .offered = Without(allowed, reserved),
                .spare = Intersection(allowed, reserved),
                .is_unmanaged = !config.enabled()};
  if (!config.enabled()) {
    cpus.withheld = "cpu.enabled is false";
  } else if (all.empty()) {
    cpus.withheld = "no CPUs were found";
  } else if (cpus.offered.empty()) {
    cpus.withheld =
        absl::StrCat("none of the node's CPUs (", FormatCpuList(all),
                     ") is both allowed and not reserved");
  }
  return cpus;
}

NodeCpus ReadNodeCpus(const v1::CpuConfig& config,
                      const std::string& cgroup_folder,
                      const std::string& manager_state_file) {
  auto effective = [&](absl::string_view what) {
    const std::string v2 =
        ReadValue(absl::StrCat(cgroup_folder, "/cpuset.", what, ".effective"));
    return CpusIn(!v2.empty()
                      ? v2
                      : ReadValue(absl::StrCat(
                            cgroup_folder, "/cpuset/cpuset.effective_", what)));
  };
  NodeCpus cpus = DivideCpus(config, effective("cpus"), effective("mems"));
  if (!config.enabled()) return cpus;
  if (cpus.all.empty()) {
    cpus.withheld = "the node's cgroup has no cpuset controller";
    cpus.remedy =
        "ask the host's administrator for Delegate=cpuset in user@.service";
  } else if (absl::StrContains(ReadValue(manager_state_file), "\"static\"")) {
    cpus.is_unmanaged = true;
    cpus.withheld = "the kubelet's static CPU manager is on";
    cpus.remedy =
        "set cpuManagerPolicy to none, "
        "and restart Drawbridge's pod";
  }
  return cpus;
}

v1::CpuPool ToCpuPool(const NodeCpus& cpus) {
  v1::CpuPool pool;
  pool.set_withheld(cpus.Explanation());
  pool.set_cpus(FormatCpuList(cpus.offered));
  pool.set_memory_nodes(FormatCpuList(cpus.memory_nodes));
  pool.set_has_spare(!cpus.spare.empty());
  return pool;
}

}  // namespace drawbridge

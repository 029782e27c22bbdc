#include "batch/run/this_host.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <sys/utsname.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/command_line.h"
#include "base/cpu_set.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "batch/run/job_gpus.h"
#include "batch/run/outer_manager.h"
#include "batch/run/plan.h"
#include "batch/run/reservations.h"
#include "batch/run/steps.h"
#include "batch/run/task.h"
#include "inventory/device_nodes.h"
#include "inventory/gpu_devices.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

std::vector<int> NetworksInUse() {
  std::vector<int> networks;
  ifaddrs* addresses = nullptr;
  if (getifaddrs(&addresses) != 0) return networks;
  for (const ifaddrs* one = addresses; one != nullptr; one = one->ifa_next) {
    if (one->ifa_addr == nullptr || one->ifa_addr->sa_family != AF_INET)
      continue;
    const uint32_t address = ntohl(
        reinterpret_cast<const sockaddr_in*>(one->ifa_addr)->sin_addr.s_addr);
    if (address >> 24 == 10)
      networks.push_back(static_cast<int>((address >> 16) & 0xff));
  }
  freeifaddrs(addresses);
  return networks;
}

std::vector<v1::Gpu> GpusAsThisTaskSeesThem() {
  std::vector<v1::Gpu> gpus = ScanGpus("");
  for (v1::Gpu& gpu : gpus) {
    if (const absl::Status status =
            DeviceNodes(Sysfs(), "").Find(gpu.nodes(0)).status();
        absl::IsPermissionDenied(status))
      gpu.set_withheld(std::string(status.message()));
  }
  return gpus;
}

}  // namespace

ThisHost::ThisHost() {
  // srun hands on the login host's HOSTNAME.
  utsname names{};
  uname(&names);
  name_ = Printable(names.nodename);
}

absl::StatusOr<HostFacts> ThisHost::Claim(const Task& task, PortRange ports,
                                          Steps* steps) {
  ASSIGN_OR_RETURN(const OuterManager manager, FindOuterManager(task));
  // Short, since the engine's sockets will be below it.
  std::string folder = manager.runtime_folder + "/rXXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    return ErrnoStatus("make a folder in " + manager.runtime_folder);
  folder_ = folder;
  HostFacts facts{
      .host = name_,
      .node = NodeNameOf(name_, task),
      .blocks =
          reservations_.ReserveBlocks(CandidateBlocks(task.run_id, ports)),
      .networks = NetworksInUse(),
      .cpus = FormatCpuList(manager.cpus),
      .free_cpus = FormatCpuList(
          reservations_.ReserveCpus(manager.cpus, manager.has_cpuset)),
      .gpus_of_others = GpusOfOtherJobs(GpusAsThisTaskSeesThem(), Environment)};
  steps->Set("MANAGER", manager.runtime_folder);
  steps->Set("FOLDER", folder_);
  steps->Set("CPUS", facts.cpus);
  steps->Set("NODE", facts.node);
  ASSIGN_OR_RETURN(lock_, LockDirectory(folder_));
  return facts;
}

void ThisHost::Adopt(const Task& task, int first_port, int network,
                     Steps* steps) {
  reservations_.KeepOnlyBlock(first_port);
  steps->Set("FIRST_PORT", absl::StrCat(first_port));
  steps->Set("LAST_PORT", absl::StrCat(first_port + kPortsOfARun - 1));
  steps->Set("SUBNET", absl::StrCat("10.", network, ".", task.rank, ".0/24"));
}

}  // namespace drawbridge

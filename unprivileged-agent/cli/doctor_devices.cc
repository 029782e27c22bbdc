#include "unprivileged-agent/cli/doctor_devices.h"

#include <linux/netlink.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "inventory/device_nodes.h"
#include "inventory/gpu_devices.h"
#include "inventory/memory_registration.h"
#include "inventory/netlink/rdma_queries.h"
#include "inventory/netlink/socket.h"
#include "inventory/rdma_devices.h"
#include "inventory/scan.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/device_parts.h"
#include "rules/grant_status.h"
#include "rules/job_places.h"
#include "rules/selectors.h"
#include "unprivileged-agent/cli/doctor_report.h"
#include "unprivileged-agent/cli/host_client.h"

namespace drawbridge {
namespace {

// Those that this network namespace sees, and the configuration does not rule
// out.
std::vector<v1::NetDevice> VisibleRdmaDevices(const Patient& patient) {
  const v1::NetConfig& net = patient.config.net();
  std::vector<v1::NetDevice> devices =
      ScanDevices({}).value_or(std::vector<v1::NetDevice>());
  std::erase_if(devices, [&](const v1::NetDevice& device) {
    return !net.enabled() || !device.has_rdma() ||
           AnySelectorMatches(net.exclude(), device) ||
           !IsIncluded(net, device);
  });
  return devices;
}

// These are seen from every namespace, also in exclusive mode.
bool MachineHasVerbs() {
  return std::ranges::any_of(
      ListDirectory("/sys/class/infiniband_verbs"),
      [](const std::string& name) { return name.starts_with("uverbs"); });
}

bool IsInExclusiveMode() {
  absl::StatusOr<NetlinkSocket> socket = NetlinkSocket::Open(NETLINK_RDMA);
  return socket.ok() && IsRdmaExclusive(&*socket).value_or(false);
}

// In a rootless node, a pod can have no more than the runtime was started with.
rlim_t MemlockOfPods(const Patient& patient) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const absl::StatusOr<UniqueFd> runtime =
      ConnectToUnixSocket(patient.cri_socket);
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (rlimit of_runtime{};
      runtime.ok() &&
      getsockopt(runtime->get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
      prlimit(peer.pid, RLIMIT_MEMLOCK, nullptr, &of_runtime) == 0)
    return std::min(limit.rlim_max, of_runtime.rlim_max);
  return limit.rlim_max;
}

// mlock answers to the same limit as a registration.
absl::Status TryToLockMemory(size_t size) {
  const std::vector<char> memory(size);
  return mlock(memory.data(), size) == 0 ? absl::OkStatus()
                                         : ErrnoStatus("mlock");
}

}  // namespace

Diagnosis CheckRdmaMode(const Patient& patient) {
  if (!patient.config.net().enabled())
    return Diagnosis::Skipped("net.enabled is false");
  if (!MachineHasVerbs()) {
    if (VisibleRdmaDevices(patient).empty())
      return Diagnosis::Skipped("there is no RDMA device");
    return Diagnosis::Failed(
        "there is an RDMA device, and the kernel offers no verbs",
        "ask the administrator for `modprobe -a ib_uverbs rdma_ucm`");
  }
  if (!IsInExclusiveMode())
    return Diagnosis::Ok(
        "shared: every pod that claims a device can use it at once");
  const v1::NetDeviceList lent =
      ListHostDevices(patient.host_socket).value_or(v1::NetDeviceList());
  if (patient.is_real_root || std::ranges::any_of(lent.devices(), CanMoveRdma))
    return Diagnosis::Ok(
        "exclusive: a device moves into the pod that claims it");
  return Diagnosis::Failed(
      "exclusive, and no host helper lends you a free RDMA device",
      "ask the administrator for a rule with `rdmaDevice` in the host's "
      "policy, or for shared mode (`ib_core netns_mode=1`)");
}

Diagnosis CheckDevicePermissions(const Patient& patient) {
  std::set<std::string> paths;
  for (const v1::NetDevice& device : VisibleRdmaDevices(patient)) {
    if (!device.rdma().verbs_node().empty())
      paths.insert(RdmaNodePath(device.rdma().verbs_node()));
  }
  for (v1::Gpu& gpu : ScanGpus("")) {
    ApplyGpuRules(patient.config.gpu(), nullptr, &gpu);
    if (patient.config.gpu().enabled() && gpu.withheld().empty())
      paths.insert(gpu.nodes().begin(), gpu.nodes().end());
  }
  // Those of other jobs are not offered, and are no fault.
  std::erase_if(paths, IsDeniedToJob);
  if (paths.empty())
    return Diagnosis::Skipped("there is no RDMA device and no GPU to offer");
  const DeviceNodes nodes(Sysfs(), "");
  std::vector<std::string> missing;
  std::vector<std::string> closed;
  for (const std::string& path : paths) {
    if (const absl::Status status = nodes.Find(path).status(); !status.ok())
      (absl::IsNotFound(status) ? missing : closed).push_back(path);
  }
  // The chart leaves GPUs alone unless it is told otherwise.
  auto fault = [&](const std::vector<std::string>& some) {
    return patient.has_config || std::ranges::any_of(
                                     some,
                                     [](const std::string& path) {
                                       return path.starts_with(kRdmaNodeFolder);
                                     })
               ? Diagnosis::Failed
               : Diagnosis::Warning;
  };
  if (!closed.empty())
    return fault(closed)(
        "you may not open " + absl::StrJoin(closed, ", "),
        "ask the administrator for a udev rule with MODE=\"0666\", or for an "
        "ACL for your user; a group does not reach a rootless node");
  if (!missing.empty())
    return fault(missing)(
        "there is no device node " + absl::StrJoin(missing, ", "),
        patient.is_in_user_namespace
            ? "bind its folder into the node; `drawbridge-usernetes add` on "
              "the host does that"
            : "ask the administrator to load the device's driver, and to let "
              "udev make its nodes");
  return Diagnosis::Ok("you can open " + absl::StrJoin(paths, ", "));
}

Diagnosis CheckMemlock(const Patient& patient) {
  const std::vector<v1::NetDevice> devices = VisibleRdmaDevices(patient);
  const bool has_hidden_device = patient.config.net().enabled() &&
                                 MachineHasVerbs() && IsInExclusiveMode();
  if (devices.empty() && !has_hidden_device)
    return Diagnosis::Skipped("there is no RDMA device");
  const rlim_t most = MemlockOfPods(patient);
  if (most < kEnoughMemlock && !patient.is_in_user_namespace &&
      std::filesystem::exists(kJobRuntimeFolders))
    return Diagnosis::Skipped(
        "here, the scheduler's prolog lifts the limit for each batch job's "
        "node");
  const rlimit limit{.rlim_cur = most, .rlim_max = most};
  setrlimit(RLIMIT_MEMLOCK, &limit);

  absl::Status status = absl::NotFoundError("");
  std::string done =
      "locked 256 MiB; no RDMA device can be opened from here to register it";
  for (const v1::NetDevice& device : devices) {
    // libibverbs waits seconds for a node that it cannot open.
    if (!DeviceNodes(Sysfs(), "")
             .Find(RdmaNodePath(device.rdma().verbs_node()))
             .ok())
      continue;
    status = TryToRegisterMemory(device.rdma().name(), kEnoughMemlock);
    if (absl::IsNotFound(status)) continue;
    done = "registered 256 MiB with " + device.rdma().name();
    break;
  }
  if (absl::IsNotFound(status)) status = TryToLockMemory(kEnoughMemlock);
  if (status.ok()) return Diagnosis::Ok(done);
  const std::string finding =
      absl::StrCat("256 MiB cannot be had (", status.message(), "); ");
  if (most >= kEnoughMemlock)
    return Diagnosis::Failed(
        finding + "the limit is not the cause",
        "look for the driver's complaint in the kernel's log");
  return Diagnosis::Failed(
      absl::StrCat(finding, "the limit is ", most >> 10, " KiB"),
      "ask the administrator for `LimitMEMLOCK=infinity` in user@.service and "
      "`memlock unlimited` in limits.conf; then log in "
      "again, and run `drawbridge-usernetes add` on the host");
}

}  // namespace drawbridge

#include "privileged-helper/node/cpu/cpu_grants.h"

#include <cstddef>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "base/cpu_set.h"
#include "base/status.h"
#include "inventory/node_cpus.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

constexpr size_t kMaxGroupNameSize = 100;

absl::Status CheckOwn(absl::string_view what, const CpuSet& wanted,
                      const CpuSet& present) {
  const CpuSet others = Without(wanted, present);
  if (others.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "this node does not offer the ", what, " ", FormatCpuList(others)));
}

}  // namespace

NodeCpus CpuGrants::cpus() const {
  absl::MutexLock lock(&mutex_);
  NodeCpus cpus = cpus_;
  cpus.is_unmanaged |= has_rival_;
  if (has_rival_ && cpus.withheld.empty())
    cpus.withheld =
        "something else sets containers' CPUs: the kubelet's static CPU "
        "manager, or another NRI plugin";
  return cpus;
}

void CpuGrants::set_has_rival(bool has_rival) {
  if (has_rival_.exchange(has_rival) != has_rival) changes_->Notify();
}

bool CpuGrants::Rescan() {
  absl::MutexLock lock(&mutex_);
  const NodeCpus before =
      std::exchange(cpus_, ReadNodeCpus(options_.config, options_.cgroup_folder,
                                        options_.manager_state_file));
  return before != cpus_;
}

void CpuGrants::List(v1::Inventory* inventory) const {
  *inventory->mutable_cpus() = ToCpuPool(cpus());
  journal_->ForEach([&](const v1::GrantRecord& record) {
    for (const v1::DeviceGrant& held : record.request().devices()) {
      if (!held.has_cpu()) continue;
      v1::CpuPool::Assignment* assignment =
          inventory->mutable_cpus()->add_assignments();
      assignment->set_claim_uid(record.request().key().claim_uid());
      assignment->set_device_id(held.device_id());
      *assignment->mutable_grant() = held.cpu();
    }
  });
}

absl::StatusOr<std::vector<v1::Device>> CpuGrants::Admit(
    const v1::GrantRequest& request) {
  if (Rescan()) changes_->Notify();
  const NodeCpus node = cpus();
  if (!node.withheld.empty())
    return absl::FailedPreconditionError("this node offers no CPUs: " +
                                         node.Explanation());

  std::vector<v1::Device> devices;
  CpuSet wanted;
  for (const v1::DeviceGrant& device : request.devices()) {
    ASSIGN_OR_RETURN(const CpuSet more, ParseCpuList(device.cpu().cpus()));
    ASSIGN_OR_RETURN(const CpuSet memory_nodes,
                     ParseCpuList(device.cpu().memory_nodes()));
    // The lists go to the runtime unchanged, so they must be in canonical form.
    if (more.empty() || FormatCpuList(more) != device.cpu().cpus() ||
        FormatCpuList(memory_nodes) != device.cpu().memory_nodes() ||
        !Intersection(more, wanted).empty() ||
        device.device_id().size() > kMaxGroupNameSize ||
        !device.device_id().starts_with("cpus/")) {
      return absl::InvalidArgumentError(
          "each device of a grant needs CPUs of its own, in the kernel's list "
          "form");
    }
    RETURN_IF_ERROR(CheckOwn("CPUs", more, node.offered));
    RETURN_IF_ERROR(CheckOwn("memory nodes", memory_nodes, node.memory_nodes));
    AddAll(more, &wanted);
    *devices.emplace_back().mutable_cpus() = device.cpu();
  }

  CpuSet left = Without(node.offered, wanted);
  v1::Inventory inventory;
  List(&inventory);
  for (const v1::CpuPool::Assignment& assignment :
       inventory.cpus().assignments()) {
    const CpuSet held = CpusIn(assignment.grant().cpus());
    if (const CpuSet both = Intersection(held, wanted); !both.empty())
      return absl::AbortedError(absl::StrCat(
          "the CPUs ", FormatCpuList(both),
          " are still held by the claim with uid ", assignment.claim_uid()));
    left = Without(left, held);
  }
  if (left.empty() && node.spare.empty()) {
    return absl::OutOfRangeError(
        "this claim would take the node's last CPU, and leave none for the "
        "other containers; ask for fewer, or set cpu.reservedCpus");
  }
  return devices;
}

absl::StatusOr<v1::Attachment> CpuGrants::LookUp(const v1::GrantRecord& record,
                                                 int index) const {
  v1::Attachment attachment;
  *attachment.mutable_cpu() = record.granted(index).cpus();
  absl::MutexLock lock(&mutex_);
  if (const CpuSet gone = Without(CpusIn(attachment.cpu().cpus()), cpus_.all);
      !gone.empty())
    return absl::NotFoundError("the node no longer has the CPUs " +
                               FormatCpuList(gone));
  return attachment;
}

}  // namespace drawbridge

#include "privileged-helper/host/visible_devices.h"

#include <optional>
#include <utility>
#include <vector>

#include "privileged-helper/lending/lender.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "rules/policy.h"
#include "rules/terms.h"

namespace drawbridge {

v1::NetDeviceList VisibleDevices(const Lender& lender, const Policy& in_a_job,
                                 uid_t uid, bool has_job) {
  const Policy policy = has_job ? in_a_job : in_a_job.WithoutJob();
  const std::vector<Lender::Entry> entries = lender.Devices();
  std::vector<v1::NetDevice> held;
  for (const Lender::Entry& entry : entries) {
    if (entry.holder == uid) held.push_back(entry.device);
  }
  v1::NetDeviceList list;
  const std::vector<v1::Lease> leases = lender.Leases();
  for (const auto& [device, holder, holder_node] : entries) {
    // In shared mode, a node finds an RDMA device that has no link by itself.
    if ((!device.has_link() && !device.rdma().exclusive()) ||
        (holder && holder != uid))
      continue;
    std::optional<v1::NetDevice> shown =
        holder ? device : policy.Offer(device, held);
    if (!shown && in_a_job.Offer(device, held)) {
      shown =
          Terms{.why_link_cannot_move = device.has_link() ? kOnlyInAJob : "",
                .why_rdma_cannot_move = CanMoveRdma(device) ? kOnlyInAJob : ""}
              .Apply(device);
      shown->add_policy_notes(kOnlyInAJob);
    }
    if (!shown) continue;
    shown->set_holder_node(holder_node);
    policy.AddQuotas(device, &*shown);
    for (const v1::Lease& lease : leases) {
      if (lease.child().type() == kVlan && lease.uid() != uid &&
          lease.device().id() == device.id())
        shown->add_taken_vlan_ids(lease.child().vlan_id());
    }
    *list.add_devices() = *std::move(shown);
  }
  return list;
}

}  // namespace drawbridge

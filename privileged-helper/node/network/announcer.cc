#include "privileged-helper/node/network/announcer.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/status.h"
#include "inventory/netlink/address_queries.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/neighbours/wire.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/grant_status.h"

namespace drawbridge {
namespace {

// Announce twice: a neighbour ignores a change within a second of the last.
constexpr int kAnnouncements = 2;
constexpr absl::Duration kBetweenAnnouncements = absl::Milliseconds(1500);

// Asks the kernel, since the pod may have given some addresses up.
absl::StatusOr<LinkAddresses> PresentAddresses(NetlinkSocket* socket,
                                               int index) {
  std::vector<v1::Link> links(1);
  links[0].set_index(index);
  RETURN_IF_ERROR(FillInAddresses(socket, &links, /*with_tentative=*/false));
  return LinkAddresses{index, ParseIpPrefixes(links[0].addresses())};
}

}  // namespace

bool Announcer::IsDue(const v1::GrantRecord& record, int index) {
  const v1::Attachment& attachment = record.status().attachments(index);
  const v1::Link& link = attachment.link();
  Announced& announced = announced_[index];
  if (std::string now = link.SerializeAsString(); now != announced.link)
    announced = {.link = std::move(now), .repeats_left = kAnnouncements};
  return !link.addresses().empty() && !link.no_carrier() &&
         announced.repeats_left > 0 && absl::Now() >= announced.next;
}

bool Announcer::HasWork(const v1::GrantRecord& record) {
  bool has_work = HasLinkBeingProbed(record.status());
  for (int i = 0; i < record.status().attachments_size(); ++i)
    has_work |= IsDue(record, i);
  return has_work;
}

absl::Status Announcer::Work(v1::GrantRecord* record, const NetNamespace& pod,
                             NetlinkSocket* socket, Wire* wire,
                             absl::Duration probe_time) {
  auto& attachments = *record->mutable_status()->mutable_attachments();
  std::vector<LinkAddresses> unprobed;
  for (int i = 0; i < attachments.size(); ++i) {
    if (!IsBeingProbed(attachments[i])) continue;
    attachments[i].clear_awaits_probe();
    unprobed.push_back(
        {attachments[i].link().index(),
         ParseIpPrefixes(
             record->request().devices(i).net().interface().addresses())});
  }
  RETURN_IF_ERROR(wire->Probe(pod, socket, unprobed, probe_time));
  for (int i = 0; i < attachments.size(); ++i) {
    if (!IsDue(*record, i)) continue;
    --announced_[i].repeats_left;
    announced_[i].next = absl::Now() + kBetweenAnnouncements;
    ASSIGN_OR_RETURN(const LinkAddresses present,
                     PresentAddresses(socket, attachments[i].link().index()));
    RETURN_IF_ERROR(wire->Announce(
        pod, socket, present,
        record->request().devices(i).net().interface().forwarding()));
  }
  return absl::OkStatus();
}

void Announcer::AnnounceReturn(const v1::GrantRecord& record,
                               const NetNamespace& pod, NetlinkSocket* socket) {
  Wire wire;
  for (int i = 0; i < record.status().attachments_size(); ++i) {
    const v1::Link& in_pod = record.status().attachments(i).link();
    const v1::Link& at_home = record.granted(i).net().link();
    if (in_pod.index() != 0 && !record.uses(i).has_child() &&
        in_pod.mac() != at_home.mac())
      wire.Announce(pod, socket,
                    {in_pod.index(), ParseIpPrefixes(at_home.addresses())},
                    /*is_router=*/false, at_home.mac())
          .IgnoreError();
  }
}

}  // namespace drawbridge

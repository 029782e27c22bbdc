#include "inventory/ebpf_names.h"

#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "inventory/netlink/bpf_queries.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

void AddTcFilters(NetlinkSocket* socket, v1::Link* link) {
  auto is_program = [](absl::string_view payload) {
    const Attributes filter = Attributes::After<tcmsg>(payload);
    return filter.Text(TCA_KIND) == "bpf" && filter.Has(TCA_OPTIONS);
  };
  for (const uint32_t direction : {TC_H_MIN_INGRESS, TC_H_MIN_EGRESS}) {
    const tcmsg header{.tcm_ifindex = link->index(),
                       .tcm_parent = TC_H_MAKE(TC_H_CLSACT, direction)};
    for (const std::string& filter :
         socket->Dump(RTM_GETTFILTER, BytesOf(header), is_program)
             .value_or(std::vector<std::string>()))
      link->add_tc_filters(Attributes::After<tcmsg>(filter)
                               .Nested(TCA_OPTIONS)
                               .Text(TCA_BPF_NAME));
  }
}

}  // namespace

void AddEbpfPrograms(NetlinkSocket* socket, std::vector<v1::Link>* links) {
  std::set<int> with_filters;
  socket
      ->Dump(RTM_GETQDISC, BytesOf(tcmsg{}),
             [&](absl::string_view payload) {
               if (Attributes::After<tcmsg>(payload).Text(TCA_KIND) == "clsact")
                 with_filters.insert(FromBytes<tcmsg>(payload).tcm_ifindex);
               return false;
             })
      .IgnoreError();
  const bool can_ask_for_tcx = TcxPrograms(kLoopbackIndex, kTcxIngress).ok();
  for (v1::Link& link : *links) {
    if (with_filters.contains(link.index())) AddTcFilters(socket, &link);
    if (can_ask_for_tcx) AddTcxPrograms(&link);
  }
}

}  // namespace drawbridge

#include "privileged-helper/restore/ebpf_programs.h"

#include <linux/if_link.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "glog/logging.h"
#include "inventory/netlink/bpf_queries.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/bpf_calls.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

using Ids = std::vector<uint32_t>;

Attributes OptionsOf(absl::string_view filter) {
  return Attributes::After<tcmsg>(filter).Nested(TCA_OPTIONS);
}

// Program ids, by the flag of their mode.
std::map<uint32_t, uint32_t> XdpPrograms(absl::string_view link) {
  const Attributes xdp = Attributes::After<ifinfomsg>(link).Nested(IFLA_XDP);
  std::map<uint32_t, uint32_t> ids;
  for (const auto& [mode, type] :
       {std::pair(XDP_FLAGS_SKB_MODE, IFLA_XDP_SKB_PROG_ID),
        std::pair(XDP_FLAGS_DRV_MODE, IFLA_XDP_DRV_PROG_ID),
        std::pair(XDP_FLAGS_HW_MODE, IFLA_XDP_HW_PROG_ID)}) {
    if (xdp.Has(type)) ids[mode] = xdp.U32(type);
  }
  return ids;
}

// A descriptor of -1 detaches.
absl::Status SetXdp(NetlinkSocket* socket, int index, uint32_t mode,
                    int program_fd) {
  return WithContext(
      socket->Change(
          LinkRequest(RTM_SETLINK, index)
              .Put(IFLA_XDP,
                   EncodeAttribute(IFLA_XDP_FD, BytesOf(program_fd)) +
                       EncodeAttribute(IFLA_XDP_FLAGS, BytesOf(mode)))),
      "the XDP program");
}

absl::Status MakeXdp(NetlinkSocket* socket, int index,
                     const std::map<uint32_t, uint32_t>& wanted) {
  ASSIGN_OR_RETURN(const std::string link,
                   socket->Get(LinkRequest(RTM_GETLINK, index)));
  if (XdpPrograms(link) == wanted) return absl::OkStatus();
  absl::Status status;
  for (const auto& [mode, id] : XdpPrograms(link)) {
    DetachBpfLinks(index, {id});
    status.Update(SetXdp(socket, index, mode, -1));
  }
  for (const auto& [mode, id] : wanted) {
    const UniqueFd program = OpenProgram(id);
    status.Update(program.valid() ? SetXdp(socket, index, mode, program.get())
                                  : ErrnoStatus("the XDP program"));
  }
  return status;
}

absl::Status MakeTcx(int index, uint32_t hook, const Ids& wanted) {
  // A kernel or a caller that cannot query cannot have changed the programs.
  const Ids present = TcxPrograms(index, hook).value_or(wanted);
  if (present == wanted) return absl::OkStatus();
  DetachBpfLinks(index, {present.begin(), present.end()});
  absl::Status status;
  for (const uint32_t id : TcxPrograms(index, hook).value_or(Ids()))
    status.Update(DetachTcx(index, hook, id));
  for (const uint32_t id : wanted) status.Update(AttachTcx(index, hook, id));
  return status;
}

}  // namespace

absl::Status SnapshotPrograms(int index, v1::LinkSnapshot* snapshot) {
  // A kernel or a caller that cannot query has no programs to lose.
  auto keep = [](const auto& found, auto* list) {
    if (found.ok()) list->Assign(found->begin(), found->end());
    return OnlyIfTransient(found.status());
  };
  RETURN_IF_ERROR(
      keep(TcxPrograms(index, kTcxIngress), snapshot->mutable_tcx_ingress()));
  return keep(TcxPrograms(index, kTcxEgress), snapshot->mutable_tcx_egress());
}

std::vector<UniqueFd> HoldPrograms(const v1::LinkSnapshot& snapshot) {
  std::vector<UniqueFd> programs;
  for (const uint32_t id : snapshot.tcx_ingress())
    programs.push_back(OpenProgram(id));
  for (const uint32_t id : snapshot.tcx_egress())
    programs.push_back(OpenProgram(id));
  for (const auto& [mode, id] : XdpPrograms(snapshot.link()))
    programs.push_back(OpenProgram(id));
  for (const std::string& filter : snapshot.bpf_filters())
    programs.push_back(OpenProgram(OptionsOf(filter).U32(TCA_BPF_ID)));
  return programs;
}

absl::Status RemovePrograms(NetlinkSocket* socket, int index) {
  // A kernel without TCX gives another error.
  if (absl::IsPermissionDenied(TcxPrograms(index, kTcxIngress).status()))
    return absl::InvalidArgumentError(
        "interface.disableEbpfPrograms: only real root can see and detach "
        "them, and this link is a rootless node's own");
  return RestorePrograms(socket, index, v1::LinkSnapshot());
}

absl::Status RestorePrograms(NetlinkSocket* socket, int index,
                             const v1::LinkSnapshot& snapshot) {
  absl::Status status = MakeXdp(socket, index, XdpPrograms(snapshot.link()));
  status.Update(
      MakeTcx(index, kTcxIngress,
              {snapshot.tcx_ingress().begin(), snapshot.tcx_ingress().end()}));
  status.Update(
      MakeTcx(index, kTcxEgress,
              {snapshot.tcx_egress().begin(), snapshot.tcx_egress().end()}));
  return status;
}

}  // namespace drawbridge

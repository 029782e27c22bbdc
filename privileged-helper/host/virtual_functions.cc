#include "privileged-helper/host/virtual_functions.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

absl::StatusOr<std::optional<v1::VfState>> ReadVfState(
    NetlinkSocket* socket, const Sysfs& sysfs, const std::string& pci_address,
    const v1::VfSettings& wanted) {
  const std::string parent = PciPath(pci_address, "physfn");
  if (wanted.ByteSizeLong() == 0 || pci_address.empty() ||
      sysfs.Resolve(parent).empty())
    return std::nullopt;
  for (const std::string& name : ListDirectory(sysfs.Path(parent + "/net"))) {
    ASSIGN_OR_RETURN(
        const std::string link,
        socket->Get(LinkRequest(RTM_GETLINK, 0)
                        .PutText(IFLA_IFNAME, name)
                        .PutU32(IFLA_EXT_MASK,
                                RTEXT_FILTER_VF | RTEXT_FILTER_SKIP_STATS)));
    for (absl::string_view bytes : SplitAttributes(
             Attributes::After<ifinfomsg>(link).Bytes(IFLA_VFINFO_LIST))) {
      const Attributes function(bytes);
      const auto spoof_check =
          FromBytes<ifla_vf_spoofchk>(function.Bytes(IFLA_VF_SPOOFCHK));
      if (sysfs.LinkTargetName(
              absl::StrCat(parent, "/virtfn", spoof_check.vf)) != pci_address)
        continue;
      v1::VfState state;
      state.set_parent_index(FromBytes<ifinfomsg>(link).ifi_index);
      state.set_number(spoof_check.vf);
      if (wanted.has_spoof_check())
        state.set_spoof_check(spoof_check.setting == 1);
      if (wanted.spoof_check()) {
        state.set_mac(std::string(function.Bytes(IFLA_VF_MAC)));
        // The value is -1 where the driver has no trust setting.
        if (FromBytes<ifla_vf_trust>(function.Bytes(IFLA_VF_TRUST)).setting ==
            1)
          state.set_trust(true);
      }
      if (wanted.has_vlan())
        state.set_vlan(std::string(function.Bytes(IFLA_VF_VLAN)));
      return state;
    }
  }
  return absl::FailedPreconditionError(
      "the host's policy has settings for this virtual function, and no link "
      "of its parent takes them");
}

v1::VfState WithVfSettings(v1::VfState state, const v1::VfSettings& wanted,
                           absl::string_view mac) {
  if (state.has_trust()) state.set_trust(false);
  if (state.has_mac()) {
    ifla_vf_mac fixed{.vf = state.number()};
    mac.copy(reinterpret_cast<char*>(fixed.mac), sizeof(fixed.mac));
    state.set_mac(std::string(BytesOf(fixed)));
  }
  if (wanted.has_spoof_check()) state.set_spoof_check(wanted.spoof_check());
  if (wanted.has_vlan())
    state.set_vlan(std::string(
        BytesOf(ifla_vf_vlan{.vf = state.number(), .vlan = wanted.vlan()})));
  return state;
}

absl::Status WriteVfState(NetlinkSocket* socket, const v1::VfState& state) {
  std::string settings;
  if (state.has_spoof_check())
    settings += EncodeAttribute(
        IFLA_VF_SPOOFCHK,
        BytesOf(ifla_vf_spoofchk{.vf = state.number(),
                                 .setting = state.spoof_check()}));
  if (state.has_mac()) settings += EncodeAttribute(IFLA_VF_MAC, state.mac());
  if (state.has_trust())
    settings += EncodeAttribute(
        IFLA_VF_TRUST,
        BytesOf(ifla_vf_trust{.vf = state.number(), .setting = state.trust()}));
  if (state.has_vlan()) settings += EncodeAttribute(IFLA_VF_VLAN, state.vlan());
  return WithContext(
      socket->Change(
          LinkRequest(RTM_SETLINK, state.parent_index())
              .Put(IFLA_VFINFO_LIST, EncodeAttribute(IFLA_VF_INFO, settings))),
      "set the virtual function's MAC, VLAN, spoof check and trust");
}

}  // namespace drawbridge

#include "privileged-helper/restore/link_nexthops.h"

#include <linux/nexthop.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

uint32_t IdOf(absl::string_view nexthop) {
  return Attributes::After<nhmsg>(nexthop).U32(NHA_ID);
}

// The members of a next-hop group; none for a single next hop.
std::vector<nexthop_grp> MembersOf(absl::string_view nexthop) {
  const absl::string_view group =
      Attributes::After<nhmsg>(nexthop).Bytes(NHA_GROUP);
  std::vector<nexthop_grp> members;
  for (size_t at = 0; at < group.size(); at += sizeof(nexthop_grp))
    members.push_back(FromBytes<nexthop_grp>(group.substr(at)));
  return members;
}

// The group as it was before some of its members left with their links.
absl::string_view WithLentMembers(absl::string_view group,
                                  const v1::LinkSnapshot& away) {
  for (const std::string& earlier : away.nexthops()) {
    const std::vector<nexthop_grp> members = MembersOf(earlier);
    if (IdOf(earlier) == IdOf(group) &&
        std::ranges::all_of(MembersOf(group), [&](const nexthop_grp& member) {
          return std::ranges::count(members, member.id, &nexthop_grp::id) > 0;
        }))
      group = earlier;
  }
  return group;
}

absl::Status Put(NetlinkSocket* socket, int index, absl::string_view nexthop,
                 absl::string_view members) {
  auto header = FromBytes<nhmsg>(nexthop);
  header.nh_scope = 0;
  header.nh_flags &= RTNH_F_ONLINK;
  const Attributes old = Attributes::After<nhmsg>(nexthop);
  NetlinkRequest request(
      RTM_NEWNEXTHOP,
      NLM_F_CREATE | (members.empty() ? NLM_F_EXCL : NLM_F_REPLACE),
      BytesOf(header));
  for (const int type : {NHA_ID, NHA_GATEWAY, NHA_ENCAP_TYPE, NHA_GROUP_TYPE}) {
    if (old.Has(type)) request.Put(type, old.Bytes(type));
  }
  if (old.Has(NHA_ENCAP))
    request.Put(NHA_ENCAP | NLA_F_NESTED, old.Bytes(NHA_ENCAP));
  if (old.Has(NHA_RES_GROUP))
    request.Put(
        NHA_RES_GROUP | NLA_F_NESTED,
        old.Nested(NHA_RES_GROUP)
            .Without({NHA_RES_GROUP_PAD, NHA_RES_GROUP_UNBALANCED_TIME}));
  members.empty() ? request.PutU32(NHA_OIF, index)
                  : request.Put(NHA_GROUP, members);
  const absl::Status status = socket->Change(request);
  return absl::IsAlreadyExists(status)
             ? absl::OkStatus()
             : WithContext(status, absl::StrCat("next hop ", IdOf(nexthop)));
}

}  // namespace

absl::Status SnapshotNexthops(NetlinkSocket* socket, int index,
                              const v1::LinkSnapshot& away,
                              v1::LinkSnapshot* snapshot) {
  ASSIGN_OR_RETURN(const std::vector<std::string> all,
                   socket->DumpIfSupported(RTM_GETNEXTHOP, BytesOf(nhmsg{})));
  for (const std::string& nexthop : all) {
    if (Attributes::After<nhmsg>(nexthop).S32(NHA_OIF) == index)
      snapshot->add_nexthops(nexthop);
  }
  const std::set<uint32_t> own = NexthopIds(*snapshot);
  for (const std::string& group : all) {
    if (std::ranges::any_of(MembersOf(group), [&](const nexthop_grp& member) {
          return own.contains(member.id);
        }))
      snapshot->add_nexthops(std::string(WithLentMembers(group, away)));
  }
  return absl::OkStatus();
}

std::set<uint32_t> NexthopIds(const v1::LinkSnapshot& snapshot) {
  std::set<uint32_t> ids;
  for (const std::string& nexthop : snapshot.nexthops())
    ids.insert(IdOf(nexthop));
  return ids;
}

void RestoreNexthops(NetlinkSocket* socket, int index,
                     const v1::LinkSnapshot& snapshot, Failures* failures) {
  if (snapshot.nexthops().empty()) return;
  for (const std::string& nexthop : snapshot.nexthops()) {
    if (MembersOf(nexthop).empty())
      failures->Add(Put(socket, index, nexthop, ""));
  }
  const auto all = socket->Dump(RTM_GETNEXTHOP, BytesOf(nhmsg{}));
  failures->Add(all.status());
  if (!all.ok()) return;
  std::map<uint32_t, absl::string_view> present;
  for (const std::string& nexthop : *all) present[IdOf(nexthop)] = nexthop;
  // The links of a group's other members may have left or come back meanwhile.
  for (const std::string& group : snapshot.nexthops()) {
    if (MembersOf(group).empty()) continue;
    std::set<uint32_t> ids;
    std::string members;
    for (absl::string_view version :
         {absl::string_view(group), present[IdOf(group)]}) {
      for (const nexthop_grp& member : MembersOf(version)) {
        if (!present[member.id].empty() && ids.insert(member.id).second)
          absl::StrAppend(&members, BytesOf(member));
      }
    }
    if (!members.empty()) failures->Add(Put(socket, index, group, members));
  }
}

}  // namespace drawbridge

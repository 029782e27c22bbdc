#include "privileged-helper/restore/traffic_control.h"

#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <linux/tc_act/tc_mirred.h>

#include <cstdint>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "glog/logging.h"
#include "inventory/netlink/bpf_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

std::string KindOf(absl::string_view payload) {
  return Attributes::After<tcmsg>(payload).Text(TCA_KIND);
}

bool HasOptions(absl::string_view payload) {
  return Attributes::After<tcmsg>(payload).Has(TCA_OPTIONS);
}

absl::Status SnapshotTree(NetlinkSocket* socket, int index,
                          v1::LinkSnapshot* snapshot) {
  // The kernel's default qdiscs have no handle.
  ASSIGN_OR_RETURN(
      const std::vector<std::string> qdiscs,
      socket->DumpIfSupported(
          RTM_GETQDISC, BytesOf(tcmsg{}), [&](absl::string_view qdisc) {
            const auto header = FromBytes<tcmsg>(qdisc);
            return header.tcm_ifindex == index && header.tcm_handle != 0;
          }));
  if (qdiscs.empty()) return absl::OkStatus();
  snapshot->mutable_qdiscs()->Assign(qdiscs.begin(), qdiscs.end());
  // A class with no options is a fixed part of its qdisc.
  ASSIGN_OR_RETURN(
      const std::vector<std::string> classes,
      socket->DumpIfSupported(
          RTM_GETTCLASS, BytesOf(tcmsg{.tcm_ifindex = index}), HasOptions));
  snapshot->mutable_tc_classes()->Assign(classes.begin(), classes.end());

  std::vector<uint32_t> parents;
  for (const auto* list : {&qdiscs, &classes}) {
    for (const std::string& one : *list) {
      const uint32_t handle = FromBytes<tcmsg>(one).tcm_handle;
      if (KindOf(one) != "clsact") {
        parents.push_back(handle);
      } else {
        parents.push_back(handle | TC_H_MIN_INGRESS);
        parents.push_back(handle | TC_H_MIN_EGRESS);
      }
    }
  }
  for (const uint32_t parent : parents) {
    ASSIGN_OR_RETURN(
        const std::vector<std::string> filters,
        socket->DumpIfSupported(
            RTM_GETTFILTER,
            BytesOf(tcmsg{.tcm_ifindex = index, .tcm_parent = parent}),
            HasOptions));
    for (const std::string& filter : filters)
      KindOf(filter) == "bpf" ? snapshot->add_bpf_filters(filter)
                              : snapshot->add_other_filters(filter);
  }
  return absl::OkStatus();
}

// Turns the options of a dump into those of a request.
std::string FilterOptions(const std::string& kind, const Attributes& options,
                          tcmsg* header) {
  static const auto* const kFlags =
      new std::map<std::string, int>{{"bpf", TCA_BPF_FLAGS_GEN},
                                     {"flower", TCA_FLOWER_FLAGS},
                                     {"matchall", TCA_MATCHALL_FLAGS},
                                     {"u32", TCA_U32_FLAGS}};
  if (!kFlags->contains(kind)) return options.Without({});
  // The other flags report state, and are refused.
  const int flags = kFlags->at(kind);
  const std::string wishes = EncodeAttribute(
      flags, BytesOf(options.U32(flags) &
                     (TCA_CLS_FLAGS_SKIP_HW | TCA_CLS_FLAGS_SKIP_SW)));
  if (kind == "bpf")
    return wishes + options.Without({flags, TCA_BPF_ID, TCA_BPF_TAG});
  // The kernel itself makes u32's hash tables with handles from 800: up.
  if (kind != "u32" || TC_U32_USERHTID(header->tcm_handle) < 0x800)
    return wishes + options.Without({flags});
  header->tcm_handle = TC_U32_NODE(header->tcm_handle);
  return header->tcm_handle == 0
             ? ""
             : wishes + options.Without({flags, TCA_U32_HASH});
}

// Repeats the message of a qdisc, a class or a filter.
absl::Status Replay(NetlinkSocket* socket, int type, int index,
                    const std::string& payload) {
  auto header = FromBytes<tcmsg>(payload);
  header.tcm_ifindex = index;
  const Attributes old = Attributes::After<tcmsg>(payload);
  const Attributes old_options = old.Nested(TCA_OPTIONS);
  const std::string kind = KindOf(payload);
  std::string options(old.Bytes(TCA_OPTIONS));
  UniqueFd program;
  if (type == RTM_NEWTFILTER) {
    options = FilterOptions(kind, old_options, &header);
    if (options.empty()) return absl::OkStatus();
    if (kind == "bpf" && old_options.Has(TCA_BPF_ID)) {
      program = OpenProgram(old_options.U32(TCA_BPF_ID));
      options += EncodeAttribute(TCA_BPF_FD, BytesOf(program.get()));
    }
  } else if (type == RTM_NEWQDISC && kind == "htb") {
    // HTB reports its whole version, but accepts only the major one.
    auto global = FromBytes<tc_htb_glob>(old_options.Bytes(TCA_HTB_INIT));
    global.version = TC_HTB_PROTOVER;
    options = EncodeAttribute(TCA_HTB_INIT, BytesOf(global)) +
              old_options.Without({TCA_HTB_INIT});
  }
  NetlinkRequest request(type, NLM_F_CREATE | NLM_F_EXCL, BytesOf(header));
  for (const int kept :
       {TCA_KIND, TCA_CHAIN, TCA_INGRESS_BLOCK, TCA_EGRESS_BLOCK}) {
    if (old.Has(kept)) request.Put(kept, old.Bytes(kept));
  }
  if (!options.empty()) request.Put(TCA_OPTIONS, options);
  const absl::Status status = socket->Change(request);
  return absl::IsAlreadyExists(status)
             ? absl::OkStatus()
             : WithContext(status, "tc " + Printable(kind));
}

void RestoreTree(NetlinkSocket* socket, int index,
                 const v1::LinkSnapshot& snapshot, Failures* failures) {
  auto size = [](const v1::LinkSnapshot& tree) {
    return tree.qdiscs_size() + tree.tc_classes_size() +
           tree.bpf_filters_size() + tree.other_filters_size();
  };
  if (size(snapshot) == 0) return;
  v1::LinkSnapshot present;
  failures->Add(SnapshotTree(socket, index, &present));
  if (size(present) >= size(snapshot)) return;
  // What an earlier try left would be in the way. Children go with their root.
  for (const std::string& qdisc : present.qdiscs())
    socket
        ->Change(
            NetlinkRequest(RTM_DELQDISC, 0, qdisc.substr(0, sizeof(tcmsg))))
        .IgnoreError();

  // In rounds, each parent before its children: HTB would take an orphan for a
  // root class.
  std::map<uint32_t, std::pair<int, const std::string*>> waiting;
  for (const std::string& qdisc : snapshot.qdiscs())
    waiting[FromBytes<tcmsg>(qdisc).tcm_handle] = {RTM_NEWQDISC, &qdisc};
  for (const std::string& one : snapshot.tc_classes())
    waiting[FromBytes<tcmsg>(one).tcm_handle] = {RTM_NEWTCLASS, &one};
  auto is_done = [&](const auto& entry) {
    const auto& [type, payload] = entry.second;
    const uint32_t parent = FromBytes<tcmsg>(*payload).tcm_parent;
    const uint32_t qdisc =
        TC_H_MAJ(type == RTM_NEWTCLASS ? entry.first : parent);
    const bool is_root =
        type == RTM_NEWQDISC && (parent == TC_H_ROOT || parent == TC_H_INGRESS);
    if (!is_root && (waiting.contains(parent) || waiting.contains(qdisc)))
      return false;
    failures->Add(Replay(socket, type, index, *payload));
    return true;
  };
  while (std::erase_if(waiting, is_done) > 0) continue;

  // Of eBPF filters with one priority, the newest comes first.
  for (const std::string& filter : std::views::reverse(snapshot.bpf_filters()))
    failures->Add(Replay(socket, RTM_NEWTFILTER, index, filter));
  // A u32 filter can lead to a table that is listed after it.
  std::vector<std::string> filters(snapshot.other_filters().begin(),
                                   snapshot.other_filters().end());
  std::erase_if(filters, [&](const std::string& filter) {
    return Replay(socket, RTM_NEWTFILTER, index, filter).ok();
  });
  for (const std::string& filter : filters)
    failures->Add(Replay(socket, RTM_NEWTFILTER, index, filter));
}

std::string MirredMessage(absl::string_view options) {
  return absl::StrCat(
      BytesOf(tcamsg{}),
      EncodeAttribute(
          TCA_ROOT_TAB,
          EncodeAttribute(1, EncodeAttribute(TCA_ACT_KIND, {"mirred", 7}) +
                                 EncodeAttribute(TCA_ACT_OPTIONS, options))));
}

// The mirred actions that send to link `index`; 0 means the link has left.
absl::StatusOr<std::vector<tc_mirred>> RedirectsTo(NetlinkSocket* socket,
                                                   int index) {
  ASSIGN_OR_RETURN(const std::vector<std::string> tables,
                   socket->DumpIfSupported(RTM_GETACTION, MirredMessage("")));
  std::vector<tc_mirred> actions;
  for (const std::string& table : tables) {
    for (absl::string_view bytes : SplitAttributes(
             Attributes::After<tcamsg>(table).Bytes(TCA_ROOT_TAB))) {
      const auto action = FromBytes<tc_mirred>(
          Attributes(bytes).Nested(TCA_ACT_OPTIONS).Bytes(TCA_MIRRED_PARMS));
      if (std::cmp_equal(action.ifindex, index)) actions.push_back(action);
    }
  }
  return actions;
}

absl::Status RestoreRedirects(NetlinkSocket* socket, int index,
                              const v1::LinkSnapshot& snapshot) {
  if (snapshot.redirects().empty()) return absl::OkStatus();
  std::set<uint32_t> own;
  for (const std::string& action : snapshot.redirects())
    own.insert(FromBytes<tc_mirred>(action).index);
  ASSIGN_OR_RETURN(std::vector<tc_mirred> orphans, RedirectsTo(socket, 0));
  absl::Status status;
  for (tc_mirred& action : orphans) {
    action.ifindex = index;
    if (own.contains(action.index))
      status.Update(socket->Change(NetlinkRequest(
          RTM_NEWACTION, NLM_F_CREATE | NLM_F_REPLACE,
          MirredMessage(EncodeAttribute(TCA_MIRRED_PARMS, BytesOf(action))))));
  }
  return WithContext(status, "a tc action that sends packets to it");
}

}  // namespace

absl::Status SnapshotTrafficControl(NetlinkSocket* socket, int index,
                                    v1::LinkSnapshot* snapshot) {
  ASSIGN_OR_RETURN(const std::vector<tc_mirred> actions,
                   RedirectsTo(socket, index));
  for (const tc_mirred& action : actions)
    snapshot->add_redirects(std::string(BytesOf(action)));
  return SnapshotTree(socket, index, snapshot);
}

void RestoreTrafficControl(NetlinkSocket* socket, int index,
                           const v1::LinkSnapshot& snapshot,
                           Failures* failures) {
  RestoreTree(socket, index, snapshot, failures);
  failures->Add(RestoreRedirects(socket, index, snapshot));
}

}  // namespace drawbridge

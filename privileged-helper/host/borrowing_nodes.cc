#include "privileged-helper/host/borrowing_nodes.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "base/files.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/netlink/link_changes.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

constexpr int kMaxNodesOfAUser = 64;

struct ProcessFacts {
  bool is_zombie = false;
  pid_t parent = 0;
  uint64_t start_time = 0;
};

// NotFound if the process has ended.
absl::StatusOr<ProcessFacts> ReadProcess(pid_t pid) {
  ASSIGN_OR_RETURN(const std::string stat,
                   ReadFile(absl::StrCat("/proc/", pid, "/stat")));
  // The fields of proc(5) from the third on, after a name that can hold
  // anything.
  const std::vector<absl::string_view> fields =
      absl::StrSplit(absl::string_view(stat).substr(stat.rfind(')') + 1), ' ',
                     absl::SkipEmpty());
  ProcessFacts facts;
  if (fields.size() < 20 || !absl::SimpleAtoi(fields[1], &facts.parent) ||
      !absl::SimpleAtoi(fields[19], &facts.start_time))
    return absl::InternalError("cannot read a process's status");
  facts.is_zombie = fields[0] == "Z";
  return facts;
}

// The process's id in our pid namespace, and in each of its namespaces below.
std::vector<std::string> IdsOf(pid_t pid) {
  const std::string status = ReadValue(absl::StrCat("/proc/", pid, "/status"));
  for (absl::string_view line : absl::StrSplit(status, '\n')) {
    if (absl::StartsWith(line, "NSpid:\t"))
      return absl::StrSplit(line.substr(7), '\t');
  }
  return {};
}

// Finds the node's first process. A node's helper runs in a container of the
// node, so two pid namespaces below ours. For any other caller, we cannot tell.
void FindInit(pid_t pid, v1::NodeIdentity* node) {
  constexpr int kMaxAncestors = 16;
  if (IdsOf(pid).size() < 3) return;
  for (int step = 0; step < kMaxAncestors; ++step) {
    const absl::StatusOr<ProcessFacts> facts = ReadProcess(pid);
    if (!facts.ok()) return;
    if (const std::vector<std::string> ids = IdsOf(pid);
        ids.size() == 2 && ids[1] == "1") {
      node->set_init_pid(pid);
      node->set_init_start_time(facts->start_time);
      return;
    }
    pid = facts->parent;
  }
}

// In doubt, the node counts as alive.
bool HasDied(NetlinkSocket* socket, const v1::NodeIdentity& node) {
  if (!NamespaceLives(socket, node.namespace_id()).value_or(true)) return true;
  if (node.init_pid() == 0) return false;
  const absl::StatusOr<ProcessFacts> init = ReadProcess(node.init_pid());
  return init.ok()
             ? init->is_zombie || init->start_time != node.init_start_time()
             : absl::IsNotFound(init.status());
}

}  // namespace

BorrowingNodes::Node* BorrowingNodes::Add(uid_t uid, const std::string& name,
                                          const v1::NodeIdentity& identity) {
  for (Node& node : nodes_) {
    if (node.uid == uid && node.name == name &&
        IsSameNode(node.identity, identity))
      return &node;
  }
  Node& node = nodes_.emplace_back(Node{uid, name, identity});
  // Before Linux 5.3 there is no pidfd, and only the next sweep sees the death.
  node.init = UniqueFd(
      static_cast<int>(syscall(SYS_pidfd_open, identity.init_pid(), 0)));
  if (node.init.valid()) timer_->ScheduleOn(node.init.get());
  // The node may have died before the timer watched its pidfd.
  timer_->Schedule();
  return &node;
}

std::optional<v1::NodeIdentity> BorrowingNodes::Register(
    const Peer& caller, const std::string& name) {
  if (caller.origin.IsOurs()) return std::nullopt;
  absl::StatusOr<NetlinkSocket> socket = NetlinkSocket::Open();
  const absl::StatusOr<int> namespace_id =
      socket.ok() ? AssignNamespaceId(&*socket, caller.origin)
                  : socket.status();
  if (!namespace_id.ok()) return std::nullopt;
  v1::NodeIdentity identity;
  identity.set_namespace_id(*namespace_id);
  FindInit(caller.pid, &identity);
  absl::MutexLock lock(&mutex_);
  if (std::ranges::count_if(nodes_, [&](const Node& other) {
        return other.uid == caller.uid &&
               (other.name != name || !IsSameNode(other.identity, identity));
      }) >= kMaxNodesOfAUser)
    return std::nullopt;
  for (Node& other : nodes_) {
    if (other.uid == caller.uid && other.name == name &&
        other.helper_pid == caller.pid)
      other.helper_pid = 0;
  }
  Add(caller.uid, name, identity)->helper_pid = caller.pid;
  return identity;
}

void BorrowingNodes::Remember(uid_t uid, const std::string& name,
                              const v1::NodeIdentity& node) {
  absl::MutexLock lock(&mutex_);
  Add(uid, name, node);
}

std::optional<v1::NodeIdentity> BorrowingNodes::Of(
    const Peer& caller, const std::string& name) const {
  absl::MutexLock lock(&mutex_);
  std::vector<const Node*> named;
  for (const Node& node : nodes_) {
    if (node.uid != caller.uid || node.name != name) continue;
    if (caller.pid != 0 && node.helper_pid == caller.pid) return node.identity;
    named.push_back(&node);
  }
  return named.size() == 1 ? std::optional(named[0]->identity) : std::nullopt;
}

bool BorrowingNodes::Lives(const v1::NodeIdentity& node) const {
  absl::MutexLock lock(&mutex_);
  return std::ranges::any_of(
      nodes_, [&](const Node& one) { return IsSameNode(one.identity, node); });
}

bool BorrowingNodes::HasNamespace(int namespace_id) const {
  absl::MutexLock lock(&mutex_);
  return std::ranges::any_of(nodes_, [&](const Node& one) {
    return one.identity.namespace_id() == namespace_id;
  });
}

void BorrowingNodes::ForgetDead(NetlinkSocket* socket) {
  absl::MutexLock lock(&mutex_);
  nodes_.remove_if(
      [&](const Node& node) { return HasDied(socket, node.identity); });
}

}  // namespace drawbridge

#include "privileged-helper/node/grants/sandbox_namespaces.h"

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/grants/device_use.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "proto/journal.pb.h"

namespace drawbridge {

absl::StatusOr<OpenedSandbox> OpenSandbox(const v1::GrantRecord& record,
                                          const v1::Sandbox& sandbox) {
  const bool runs_on_node_network =
      sandbox.namespace_path().empty() && sandbox.pid() != 0;
  absl::StatusOr<NetNamespace> pod = NetNamespace::Open(
      runs_on_node_network ? kOwnNetNamespace : sandbox.namespace_path());
  RETURN_IF_ERROR(OnlyIfTransient(pod.status()));
  if (!pod.ok() && (sandbox.is_running() || sandbox.pid() != 0))
    return OpenedSandbox{
        .refusal = absl::FailedPreconditionError(absl::StrCat(
            "cannot open the pod's network namespace (", pod.status().message(),
            "); if the runtime keeps them in another folder, set the chart's "
            "node.netnsFolder"))};
  if (!pod.ok()) return OpenedSandbox{.why_stopped = pod.status()};
  if (pod->IsOurs() && GivesLink(record))
    return OpenedSandbox{.refusal = absl::FailedPreconditionError(
                             "a hostNetwork pod cannot be given a link")};
  return OpenedSandbox{.pod = *std::move(pod)};
}

absl::StatusOr<std::optional<NetNamespace>> ReopenSandbox(
    const v1::GrantRecord& record) {
  ASSIGN_OR_RETURN(OpenedSandbox opened, OpenSandbox(record, record.sandbox()));
  if (!opened.pod || opened.pod->inode() != record.namespace_inode())
    return std::nullopt;
  return std::move(opened.pod);
}

absl::StatusOr<std::set<uint64_t>> LivingNamespaces(
    const GrantJournal& journal) {
  std::set<uint64_t> inodes;
  for (const std::string& name :
       journal.KeysWhere(&v1::GrantRecord::has_sandbox)) {
    ASSIGN_OR_RETURN(const std::optional<NetNamespace> pod,
                     ReopenSandbox(journal.Find(name).value()));
    if (pod) inodes.insert(pod->inode());
  }
  return inodes;
}

}  // namespace drawbridge

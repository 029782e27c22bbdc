#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_CPU_CPU_PINNING_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_CPU_CPU_PINNING_H_

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/cpu_set.h"
#include "inventory/node_cpus.h"
#include "privileged-helper/node/cpu/cpu_grants.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/nri/session.h"
#include "proto/journal.pb.h"
#include "proto/nri.pb.h"

namespace drawbridge {

// Keeps each container that holds CPUs on them, and every other container off
// them. Changes travel only in replies to the runtime, since an unsolicited
// update can deadlock containerd. For the NRI thread alone.
class CpuPinning {
 public:
  // `marker_file` exists while any container may be confined by us. Without it,
  // a container that is found confined is somebody else's work.
  CpuPinning(CpuGrants* grants, const GrantJournal* journal,
             std::string marker_file);

  ContainerUpdates Synchronize(const std::vector<v1::Sandbox>& sandboxes,
                               const std::vector<nri::Container>& containers);

  // Adds the new container's CPUs and the others' changes to `response`.
  absl::Status Creating(const v1::Sandbox& sandbox,
                        const nri::Container& container,
                        nri::CreateContainerResponse* response);

  void Started(const std::string& id);
  void Ended(const std::string& id);
  void SandboxStopped(const std::string& sandbox_id);

  // The updates that are due. Once returned, they count as applied.
  ContainerUpdates TakeUpdates();

 private:
  struct Container {
    // The CPUs that the container holds, by the claim's uid.
    std::map<std::string, CpuSet> held;
    CpuSet memory_nodes;
    // The CPUs that the container was last given; empty if never any.
    CpuSet given;
    // The runtime can miss a starting container's update, so we repeat it.
    bool is_starting = false;
    bool may_have_missed = false;
    absl::Time created = absl::InfinitePast();
  };

  // A sandbox's id, and the name of one of its pod's containers.
  using Place = std::pair<std::string, std::string>;

  void EndWhere(absl::FunctionRef<bool(const Place&)> matches);
  Container Describe(const std::string& pod_uid,
                     const nri::Container& container) const;
  CpuSet SharedPool(const NodeCpus& node);
  static CpuSet HeldCpus(const Container& container);
  void SetMarker(bool is_confining);

  CpuGrants* grants_;
  const GrantJournal* journal_;
  const std::string marker_file_;
  bool has_marker_;
  bool is_marker_stored_ = true;
  std::map<std::string, Container> containers_;
  // The ids of containers whose CPUs something else has set.
  std::set<std::string> rivals_;
  // The places of `containers_` and `rivals_`. CRI-O reports no failed
  // creation, so such a container ends when another takes its place, or with
  // its sandbox.
  std::map<std::string, Place> places_;
  // By claim: CPUs whose container has ended. Other containers use them until
  // it is back, since no reply that could carry an update may follow the
  // grant's end.
  std::map<std::string, CpuSet> idle_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_CPU_CPU_PINNING_H_

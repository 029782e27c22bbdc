// What a pod claims and requests of CPUs, container by container.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_POD_CPUS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_POD_CPUS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

enum class Stage { kCreate, kResize, kPrepare };

struct PodPlace {
  std::string name_space;
  Stage stage = Stage::kCreate;
  // Where the pod's spec is in the object, which may be a Deployment or a Job.
  std::string spec_path = "spec";
};

struct ContainerCpus {
  // Ends before the next one starts, which a sidecar does not.
  bool is_init = false;
  std::string path;
  // In millicores, after the API server's defaulting.
  std::optional<int64_t> request;
  // The namespace's LimitRange supplied it.
  bool has_default_request = false;
  bool is_holder = false;
  RequestSize own;
  // It also names a claim that does not exist yet.
  bool may_hold_more = false;
};

struct ClaimedCpus {
  // Of the pod's entry for the claim, or of the extended resource.
  std::string path;
  std::string request;
  RequestSize size;
  // The path of the container that holds it; empty if none does.
  std::string holder;
  bool is_from_template = false;
};

struct PodCpus {
  // Init containers first, in their order.
  std::vector<ContainerCpus> containers;
  std::vector<ClaimedCpus> claimed;
  // spec.resources.requests.cpu, likewise in millicores and defaulted.
  std::optional<int64_t> pod_request;
  // The scheduler counts the claimed CPUs itself.
  bool is_counted = false;

  // What the scheduler counts for the containers, with or without the holders.
  int64_t OrdinaryRequest(bool with_holders) const;
};

// Looks up the pod's claims, and checks them and how they are used. Fails only
// if `objects` does.
absl::StatusOr<PodCpus> ResolvePod(const Json& object, const PodPlace& place,
                                   const CpuRules& rules, ObjectSource* objects,
                                   Verdict* verdict);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_POD_CPUS_H_

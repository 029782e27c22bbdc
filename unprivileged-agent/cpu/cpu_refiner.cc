#include "unprivileged-agent/cpu/cpu_refiner.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/admission/cluster_objects.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/admission/pod_cpus.h"
#include "unprivileged-agent/admission/pod_rules.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/cpu/cpu_choice.h"
#include "unprivileged-agent/cpu/cpu_layout.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// The cluster as it is, but for what this node knows better.
class NodeObjects final : public ClusterObjects {
 public:
  NodeObjects(ApiClient* api, const Allocation* allocation,
              const std::vector<CpuDevice>* layout)
      : ClusterObjects(api), allocation_(allocation), layout_(layout) {}

  absl::StatusOr<Json> Find(const std::string& kind,
                            const std::string& name_space,
                            const std::string& name) override {
    if (kind == "ResourceClaim" && name == allocation_->claim.name)
      return allocation_->object;
    return ClusterObjects::Find(kind, name_space, name);
  }

  absl::StatusOr<CpuRange> DeviceSize(const std::string& /*driver*/,
                                      const std::string& name) override {
    auto device = std::ranges::find(*layout_, name, &CpuDevice::name);
    if (device == layout_->end()) return CpuRange::Unknown();
    const auto size = static_cast<int64_t>(device->cpus.size());
    return CpuRange{size, size};
  }

 private:
  const Allocation* allocation_;
  const std::vector<CpuDevice>* layout_;
};

// Whether the claim's grant is for these very pods. Its note names them.
absl::StatusOr<bool> HasGrantFor(const HelperClient& helper,
                                 const v1::GrantRequest& request) {
  ASSIGN_OR_RETURN(const std::optional<v1::GrantStatus> grant,
                   helper.FindGrant(request.key()));
  return grant && std::ranges::equal(
                      FromGrantNote(grant->note()).value_or(Allocation()).pods,
                      request.pod_uids(), {}, &ObjectRef::uid);
}

}  // namespace

absl::Status CpuRefiner::ApplyRules(const Allocation& allocation,
                                    const std::vector<CpuDevice>& layout,
                                    std::string* warning) const {
  if (allocation.pods.empty()) return absl::OkStatus();
  const ObjectRef& user = allocation.pods.front();
  NodeObjects objects(api_, &allocation, &layout);
  const absl::StatusOr<Json> pod =
      objects.Find("Pod", user.name_space, user.name);
  if (absl::IsNotFound(pod.status()) ||
      (pod.ok() && TextAt(*pod, "metadata.uid") != user.uid))
    return absl::UnavailableError("the claim is still reserved for the pod " +
                                  Quoted(user.name) + ", which is gone");
  RETURN_IF_ERROR(pod.status());

  Verdict verdict;
  RETURN_IF_ERROR(
      CheckPod(*pod, {.name_space = user.name_space, .stage = Stage::kPrepare},
               CpuRules(config_), &objects, &verdict));
  absl::Status status =
      WithContext(verdict.denials.ToStatus(), "pod " + user.name);
  if (config_.admission().prepare() != "warn") return status;
  *warning = std::string(status.message());
  return absl::OkStatus();
}

absl::Status CpuRefiner::Refine(const Allocation& allocation,
                                v1::GrantRequest* request,
                                std::string* warning) {
  ASSIGN_OR_RETURN(const v1::Inventory list, helper_->ListDevices());
  const v1::CpuPool& pool = list.cpus();
  std::vector<v1::CpuGrant> grants;
  for (const v1::CpuPool::Assignment& assignment : pool.assignments()) {
    if (assignment.claim_uid() == allocation.claim.uid)
      grants.push_back(assignment.grant());
  }
  const absl::StatusOr<std::vector<CpuDevice>> layout = family_->Layout(pool);
  if (grants.empty())
    RETURN_IF_ERROR(WithContext(layout.status(), "this node offers no CPUs"));
  // A pod that is running keeps its CPUs, whatever the rules have become.
  bool is_settled = false;
  if (!grants.empty() && !request->update_only()) {
    ASSIGN_OR_RETURN(is_settled, HasGrantFor(*helper_, *request));
  }
  if (!is_settled)
    RETURN_IF_ERROR(ApplyRules(
        allocation, layout.value_or(std::vector<CpuDevice>()), warning));
  if (grants.empty()) {
    std::vector<AllocatedDevice> devices = allocation.devices;
    std::erase_if(devices, [](const AllocatedDevice& device) {
      return device.admin_access;
    });
    ASSIGN_OR_RETURN(grants, ChooseCpus(config_.cpu(), *family_->Topology(),
                                        *layout, pool, devices));
  }
  if (std::cmp_not_equal(grants.size(), request->devices_size()))
    return absl::AbortedError(
        "the claim still has a grant from an earlier allocation");
  for (int i = 0; i < request->devices_size(); ++i)
    *request->mutable_devices(i)->mutable_cpu() = grants[i];
  return absl::OkStatus();
}

}  // namespace drawbridge

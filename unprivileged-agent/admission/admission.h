#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_ADMISSION_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_ADMISSION_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Every rule, for any kind of object.
class Admission {
 public:
  Admission(CpuRules rules, DeviceFamilies families)
      : rules_(std::move(rules)), families_(std::move(families)) {}

  // For a new object: a claim, a template, a class, a DiscoveryConfiguration, a
  // pod, or a workload with a pod template. Any other passes. Fails only if
  // `objects` does.
  absl::Status Check(const Json& object, const std::string& name_space,
                     ObjectSource* objects, Verdict* verdict) const;

  // Whether any rule is about the object.
  static bool HasRulesFor(const Json& object);

  const CpuRules& rules() const { return rules_; }

 private:
  void CheckOpaqueConfigs(const Json& object, const std::string& path,
                          Verdict* verdict) const;

  const CpuRules rules_;
  const DeviceFamilies families_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_ADMISSION_H_

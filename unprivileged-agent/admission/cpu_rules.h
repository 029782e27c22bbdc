// What the rules about CPUs have in common. The webhook, prepare and
// `drawbridge validate` all apply them through CheckClaim and CheckPod.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_CPU_RULES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_CPU_RULES_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "proto/settings.pb.h"
#include "rules/problems.h"
#include "unprivileged-agent/admission/object_source.h"

namespace drawbridge {

struct CpuRules {
  explicit CpuRules(const v1::NodeConfig& config)
      : is_on(config.cpu().enabled()),
        gives_whole_groups(config.cpu().whole_groups()),
        driver(config.cpu().driver_name()),
        mode(config.cpu().mode()),
        is_native(config.cpu().node_allocatable()),
        denies_missing_claims(config.admission().deny_missing_claims()),
        classes(config.admission().cpu_classes().begin(),
                config.admission().cpu_classes().end()) {
    classes.insert(driver);
  }

  // Otherwise no claim is taken for one of CPUs.
  bool is_on;
  // In the mode grouped, a request needs no capacity.
  bool gives_whole_groups;
  std::string driver;
  // A value of cpu.mode; empty to infer it from each request.
  std::string mode;
  // The slices ask the scheduler to count claimed CPUs itself.
  bool is_native;
  bool denies_missing_claims;
  // DeviceClasses of CPUs, besides those whose selectors say so.
  std::set<std::string> classes;
};

struct Verdict {
  Problems denials;
  Problems warnings;
};

// The CPUs that a request, or several, can come to. Each alternative of a
// prioritized list has a range, which is wide only where devices differ in
// size.
struct RequestSize {
  // The least of the smallest alternative, and of the largest.
  int64_t bottom = 0;
  int64_t top = 0;
  // The most of the smallest alternative.
  int64_t ceiling = 0;

  bool has_unequal_alternatives() const { return top > ceiling; }

  void Add(const RequestSize& other) {
    bottom = std::min(bottom + other.bottom, CpuRange::kUnbounded);
    top = std::min(top + other.top, CpuRange::kUnbounded);
    ceiling = std::min(ceiling + other.ceiling, CpuRange::kUnbounded);
  }
};

// By the request's name. Requests for other devices are left out.
using CpuRequests = std::map<std::string, RequestSize>;

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_CPU_RULES_H_

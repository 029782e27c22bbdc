#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_CLAIM_LIST_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_CLAIM_LIST_H_

#include <vector>

#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// One entry for each pod of each claim, sorted, as `drawbridge claims -o json`
// prints them. A claim that no pod names has one entry with no pod. `pods` may
// lack any: those that a claim is reserved for are listed all the same.
std::vector<Json> ListClaims(const std::vector<Json>& claims,
                             const std::vector<Json>& pods);

// The part of a pod that ListClaims reads.
Json TrimPodForClaimList(const Json& pod);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_CLAIM_LIST_H_

// How long a pod waits for its links. Times are medians, in milliseconds.

#ifndef DRAWBRIDGE_TESTS_BENCH_ATTACHING_H_
#define DRAWBRIDGE_TESTS_BENCH_ATTACHING_H_

#include <string>

#include "tests/bench/contender.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Reading the claim, moving the link, giving it an address and bringing it up.
double MeasureAttachFloor(ApiClient* api);

// NodePrepareResources and RunPodSandbox, for pods with `links_per_pod` of the
// links whose names start with `prefix`.
Json MeasureAttach(ApiClient* api, const Contender& contender,
                   const std::string& prefix, int links_per_pod);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_BENCH_ATTACHING_H_

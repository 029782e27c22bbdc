// How fast a driver's devices reach the API server. Times are medians, in
// milliseconds.

#ifndef DRAWBRIDGE_TESTS_BENCH_PUBLISHING_H_
#define DRAWBRIDGE_TESTS_BENCH_PUBLISHING_H_

#include <chrono>
#include <map>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "tests/bench/contender.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Notes when a watch first shows each of a driver's devices.
class SliceWatch {
 public:
  // Deletes the driver's slices first.
  SliceWatch(ApiClient* api, const std::string& driver);

  // When the last of the links PREFIXfirst to PREFIXlast was first seen.
  std::chrono::steady_clock::time_point Await(
      int first, int last, const std::string& prefix = "lab") const;

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, std::chrono::steady_clock::time_point> seen_;
  std::jthread thread_;
};

// Makes the node's links lab0 to lab(count - 1), and no others.
void HaveLinks(int count);

// From the start of its processes until all `links` are published; and its
// memory then.
Json MeasureStartup(ApiClient* api, const Contender& contender, int links);

// From the making of each of 20 links, one right after another, until it is
// published: the median of three such bursts, and the first.
Json MeasureBurst(ApiClient* api, const Contender& contender);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_BENCH_PUBLISHING_H_

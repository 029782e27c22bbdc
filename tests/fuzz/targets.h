// Each function sets one target up. A crash, a leak, a hang or a failed CHECK
// is a finding.

#ifndef DRAWBRIDGE_TESTS_FUZZ_TARGETS_H_
#define DRAWBRIDGE_TESTS_FUZZ_TARGETS_H_

#include <functional>
#include <string>
#include <vector>

namespace drawbridge {

struct FuzzTarget {
  // Sound inputs, for the fuzzer to start from.
  std::vector<std::string> seeds;
  std::function<void(const std::string& input)> run;
};

// The files that people write.
FuzzTarget PolicyTarget();
FuzzTarget NodeConfigTarget();
FuzzTarget KubeconfigTarget();
FuzzTarget ManifestsTarget();

// What the API server sends.
FuzzTarget WebhookTarget();
FuzzTarget WatchTarget();

// Addresses, lists, quantities, names, rules and DHCP events.
FuzzTarget ValuesTarget();

// The two binary formats.
FuzzTarget NriTarget();
FuzzTarget NetlinkTarget();

// The files of the machine, and our own stored ones.
FuzzTarget FilesTarget();

// Series of requests, which act on real links.
FuzzTarget HelperTarget();
FuzzTarget HostHelperTarget();

// The bytes that a front sends the root process.
FuzzTarget FramesTarget();

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_FUZZ_TARGETS_H_

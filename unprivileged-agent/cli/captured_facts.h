#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CAPTURED_FACTS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CAPTURED_FACTS_H_

#include <string>

#include "absl/status/statusor.h"
#include "inventory/scan_facts.h"

namespace drawbridge {

// What netlink would say, as far as a captured sys/ and proc/ show it. Such a
// tree is partial, and has no IP addresses.
absl::StatusOr<ScanFacts> ReadCapturedFacts(const std::string& sysroot);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CAPTURED_FACTS_H_

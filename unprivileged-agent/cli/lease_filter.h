#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASE_FILTER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASE_FILTER_H_

#include <sys/types.h>

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// From `start` to just before `end`.
struct Period {
  absl::Time start;
  absl::Time end;
};

// The second, minute or day that `text` names: "13:26", "13:26:05",
// "2027-01-04", "2027-01-04 13:26" or a time of RFC 3339. Without a date it is
// the last such time before `now`.
absl::StatusOr<Period> ParsePeriod(const std::string& text, absl::Time now,
                                   absl::TimeZone zone);

// The MAC's digits alone, in lower case, also from a switch's "0200.00AA.0001".
absl::StatusOr<std::string> MacDigits(const std::string& mac);

// A lease matches when every given field does.
struct LeaseFilter {
  std::optional<uid_t> uid;
  std::string job;
  std::string mac_digits;
  // The lease's loan overlaps it.
  std::optional<Period> period;

  bool Matches(const v1::Lease& lease) const;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASE_FILTER_H_

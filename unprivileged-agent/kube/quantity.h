// Kubernetes' quantities, such as "1500m", "2" and "1Gi".

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_QUANTITY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_QUANTITY_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/numeric/int128.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

struct Quantity {
  // Far above any count of CPUs, and low enough that sums cannot overflow.
  static constexpr int64_t kMaxMillis = 1'000'000'000'000;

  // Thousandths, rounded up as Kubernetes does, and cut at kMaxMillis.
  int64_t millis = 0;
  // Neither happened.
  bool is_exact = true;

  bool is_whole() const { return is_exact && millis % 1000 == 0; }
};

// From a JSON string or number.
std::optional<Quantity> ParseQuantity(const Json& value);

// Thousandths, for quantities as large as a GPU's memory. Nothing for one that
// would have to be rounded or cut.
std::optional<absl::int128> ParseExactMillis(const Json& value);

// "2" or "1500m".
std::string FormatMillis(int64_t millis);

// These two are what the API server turns any other spelling into.
std::string CountQuantity(int64_t count);
std::string BytesQuantity(int64_t bytes);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_QUANTITY_H_

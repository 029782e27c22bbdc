#include "unprivileged-agent/net/cluster_ranges.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/status.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// Ranges that are further apart than this have no range of the cluster around
// them.
constexpr int kWidestPodRange = 12;

// The first page will do, and a cluster can have thousands of nodes.
absl::StatusOr<std::vector<IpPrefix>> ReadRanges(ApiClient* api,
                                                 const std::string& path,
                                                 const std::string& field) {
  const absl::StatusOr<Json> list = api->Get(path + "?limit=32");
  if (absl::IsUnavailable(list.status())) return list.status();
  LogIfError(list.status(), "going on without the cluster's ranges");
  std::vector<IpPrefix> ranges;
  if (!list.ok()) return ranges;
  for (const Json& item : ListAt(*list, "items")) {
    for (const Json& text : ListAt(item, field)) {
      if (const std::optional<IpPrefix> range = ParseIpPrefix(TextAt(text, "")))
        ranges.push_back(*range);
    }
  }
  return ranges;
}

}  // namespace

IpPrefix CommonPrefix(const IpPrefix& a, const IpPrefix& b) {
  IpPrefix common{a.family, a.bytes, std::min(a.length, b.length)};
  while (!common.Contains(b)) --common.length;
  return common.Network();
}

absl::StatusOr<std::vector<std::string>> ClusterRanges::Get() {
  absl::MutexLock lock(&mutex_);
  if (absl::Now() - read_ < absl::Minutes(1)) return ranges_;
  ASSIGN_OR_RETURN(std::vector<IpPrefix> ranges,
                   ReadRanges(api_, "/apis/networking.k8s.io/v1/servicecidrs",
                              "spec.cidrs"));
  ASSIGN_OR_RETURN(const std::vector<IpPrefix> of_nodes,
                   ReadRanges(api_, "/api/v1/nodes", "spec.podCIDRs"));
  std::vector<IpPrefix> of_pods;
  for (const IpPrefix& range : of_nodes) {
    auto near = std::ranges::find_if(of_pods, [&](const IpPrefix& other) {
      return other.family == range.family &&
             CommonPrefix(other, range).length >= kWidestPodRange;
    });
    if (near == of_pods.end()) {
      of_pods.push_back(range);
    } else {
      *near = CommonPrefix(*near, range);
    }
  }
  ranges.insert(ranges.end(), of_pods.begin(), of_pods.end());
  const absl::StatusOr<Json> node =
      api_->Get("/api/v1/nodes/" + UrlEscape(node_name_));
  if (absl::IsUnavailable(node.status())) return node.status();
  const Json own = node.value_or(Json());
  for (const Json& entry : ListAt(own, "status.addresses")) {
    if (const std::optional<IpPrefix> address =
            ParseIpAddress(TextAt(entry, "address")))
      ranges.push_back(*address);
  }
  ranges_.clear();
  for (const IpPrefix& range : ranges) ranges_.push_back(range.ToString());
  read_ = absl::Now();
  return ranges_;
}

}  // namespace drawbridge

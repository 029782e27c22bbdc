#include "unprivileged-agent/net/cluster_ranges.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/status.h"
#include "settings/yaml_reader.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

// Ranges that are further apart than this have no range of the cluster around
// them.
constexpr int kWidestPodRange = 12;
constexpr char kNodeLocalDns[] = "169.254.20.10/32";

// Null if the cluster has no such thing, or keeps it from us.
absl::StatusOr<Json> Read(ApiClient* api, const std::string& path) {
  absl::StatusOr<Json> object = api->Get(path);
  if (absl::IsNotFound(object.status())) return Json();
  if (absl::IsPermissionDenied(object.status())) {
    LogIfError(object.status(),
               "going on without some of the cluster's ranges");
    return Json();
  }
  return object;
}

// The first page will do, and a cluster can have thousands of nodes.
absl::StatusOr<Json> ReadList(ApiClient* api, const std::string& path) {
  return Read(api, path + "?limit=32");
}

// From the list at `field` of each item.
std::vector<std::string> TextsOf(const Json& list, const std::string& field) {
  std::vector<std::string> texts;
  for (const Json& item : ListAt(list, "items")) {
    for (const Json& text : ListAt(item, field))
      texts.push_back(TextAt(text, ""));
  }
  return texts;
}

// The narrowest prefix that holds both, which are of one IP version.
IpPrefix CommonPrefix(const IpPrefix& a, const IpPrefix& b) {
  IpPrefix common{a.family, a.bytes, std::min(a.length, b.length)};
  while (!common.Contains(b)) --common.length;
  return common.Network();
}

// The few ranges that the nodes' own have probably been cut from.
std::vector<std::string> Spans(const std::vector<std::string>& of_nodes) {
  std::vector<IpPrefix> spans;
  for (const IpPrefix& range : ParseIpPrefixes(of_nodes)) {
    auto near = std::ranges::find_if(spans, [&](const IpPrefix& other) {
      return other.family == range.family &&
             CommonPrefix(other, range).length >= kWidestPodRange;
    });
    if (near == spans.end()) {
      spans.push_back(range);
    } else {
      *near = CommonPrefix(*near, range);
    }
  }
  std::vector<std::string> texts(spans.size());
  std::ranges::transform(spans, texts.begin(), &IpPrefix::ToString);
  return texts;
}

// Calico also has pools for load balancers, and disabled ones that name
// networks outside the cluster.
std::vector<std::string> CalicoPodPools(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& pool : ListAt(list, "items")) {
    const Json& uses = ListAt(pool, "spec.allowedUses");
    if (JsonAt(pool, "spec.disabled") != true &&
        (uses.empty() || std::ranges::count(uses, Json("Workload")) > 0))
      texts.push_back(TextAt(pool, "spec.cidr"));
  }
  return texts;
}

// These also hold the pods of nodes that are yet to join.
std::vector<std::string> KubeadmPodSubnets(const Json& config_map) {
  const absl::StatusOr<std::vector<YAML::Node>> documents = ParseYamlDocuments(
      TextAt(config_map, "data.ClusterConfiguration"), "kubeadm-config");
  if (!documents.ok() || documents->empty()) return {};
  const YAML::Node subnets =
      YamlChild(YamlChild(documents->front(), "networking"), "podSubnet");
  return absl::StrSplit(subnets.Scalar(), absl::ByAnyChar(", "));
}

std::vector<std::string> AddressesOf(const Json& node) {
  std::vector<std::string> texts;
  for (const Json& entry : ListAt(node, "status.addresses")) {
    if (const std::optional<IpPrefix> address =
            ParseIpAddress(TextAt(entry, "address")))
      texts.push_back(address->ToString());
  }
  return texts;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ClusterRanges::Get() {
  absl::MutexLock lock(&mutex_);
  if (absl::Now() - read_ < absl::Minutes(1)) return ranges_;
  ASSIGN_OR_RETURN(const Json services,
                   ReadList(api_, "/apis/networking.k8s.io/v1/servicecidrs"));
  ASSIGN_OR_RETURN(const Json nodes, ReadList(api_, "/api/v1/nodes"));
  ASSIGN_OR_RETURN(const Json cilium,
                   ReadList(api_, "/apis/cilium.io/v2/ciliumnodes"));
  ASSIGN_OR_RETURN(const Json calico,
                   ReadList(api_, "/apis/crd.projectcalico.org/v1/ippools"));
  ASSIGN_OR_RETURN(
      const Json kubeadm,
      Read(api_, "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"));
  ASSIGN_OR_RETURN(const Json own_node,
                   Read(api_, "/api/v1/nodes/" + UrlEscape(node_name_)));
  std::set<std::string> ranges = {kNodeLocalDns};
  for (const std::vector<std::string>& texts :
       {TextsOf(services, "spec.cidrs"), Spans(TextsOf(nodes, "spec.podCIDRs")),
        Spans(TextsOf(cilium, "spec.ipam.podCIDRs")), CalicoPodPools(calico),
        KubeadmPodSubnets(kubeadm), AddressesOf(own_node)}) {
    for (const IpPrefix& range : ParseIpPrefixes(texts))
      ranges.insert(range.Network().ToString());
  }
  ranges_.assign(ranges.begin(), ranges.end());
  read_ = absl::Now();
  return ranges_;
}

}  // namespace drawbridge

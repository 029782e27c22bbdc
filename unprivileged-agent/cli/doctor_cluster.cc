#include "unprivileged-agent/cli/doctor_cluster.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/cli/doctor_report.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/curl_transport.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/transport.h"

namespace drawbridge {
namespace {

struct Gate {
  const char* name;
  // The setting that cannot do without it; null if none is in force.
  const char* needed_by;
};

// Of the chart's classes; all false where they may not be read.
struct ExtendedResourceNames {
  bool are_wanted = false;
  // The API server had the gate off when the class was written.
  bool were_dropped = false;
};

ExtendedResourceNames FindExtendedResourceNames(const ApiConfig& server) {
  ApiClient api(MakeCurlTransport(server));
  const Json classes =
      api.Get("/apis/resource.k8s.io/v1/deviceclasses").value_or(Json());
  ExtendedResourceNames names;
  for (const Json& one : ListAt(classes, "items")) {
    if (TextOfKey(one, "metadata.annotations",
                  "drawbridge.dra/extended-resource-name")
            .empty())
      continue;
    names.are_wanted = true;
    names.were_dropped |= TextAt(one, "spec.extendedResourceName").empty();
  }
  return names;
}

std::vector<Gate> GatesFor(const v1::NodeConfig& config,
                           bool wants_extended_resources) {
  const v1::CpuConfig& cpu = config.cpu();
  const char* of_lists =
      config.topology().numa_list() ? "topology.numaList" : nullptr;
  if (cpu.enabled() && cpu.pcie_roots()) of_lists = "cpu.pcieRoots";
  return {{"DRAConsumableCapacity", cpu.enabled() && cpu.mode() == kGroupedMode
                                        ? "cpu.mode: grouped"
                                        : nullptr},
          {"DRADeviceTaints", nullptr},
          {"DRAExtendedResource",
           wants_extended_resources ? "extendedResourceName" : nullptr},
          {"DRAListTypeAttributes", of_lists},
          {"DRANodeAllocatableResources",
           cpu.enabled() && cpu.node_allocatable() ? "cpu.nodeAllocatable"
                                                   : nullptr},
          {"DRAResourceClaimDeviceStatus", "the status of claims"},
          {"ResourceHealthStatus", nullptr}};
}

// The server's metrics have a line for each gate, which ends in 1 or 0.
bool IsOn(absl::string_view metrics, absl::string_view gate) {
  const size_t start = metrics.find(
      absl::StrCat("kubernetes_feature_enabled{name=\"", gate, "\""));
  return start != absl::string_view::npos &&
         absl::EndsWith(
             metrics.substr(start, metrics.find('\n', start) - start), " 1");
}

// With an external cloud provider, which Usernetes names, a kubelet reports no
// address, and taints its node until somebody else has given it one.
bool IsInitialized(const Json& node) {
  return std::ranges::any_of(ListAt(node, "status.addresses"),
                             [](const Json& address) {
                               return TextAt(address, "type").ends_with("IP");
                             }) &&
         std::ranges::none_of(
             ListAt(node, "spec.taints"), [](const Json& taint) {
               return TextAt(taint, "key") ==
                      "node.cloudprovider.kubernetes.io/uninitialized";
             });
}

}  // namespace

Diagnosis CheckKubernetes(const absl::StatusOr<ApiConfig>& server) {
  if (absl::IsNotFound(server.status()))
    return Diagnosis::Skipped(std::string(server.status().message()));
  if (!server.ok())
    return Diagnosis::Failed(
        std::string(server.status().message()),
        "give --kubeconfig a file that has a token or a client certificate");
  ApiClient api(MakeCurlTransport(*server));
  const absl::StatusOr<Json> version = api.Get("/version");
  if (!version.ok())
    return Diagnosis::Failed(
        absl::StrCat(server->server, ": ", version.status().message()),
        "start the cluster, or renew the kubeconfig (`make kubeconfig` in "
        "Usernetes)");
  if (const absl::Status status = RequireResourceApi(&api); !status.ok())
    return Diagnosis::Failed(std::string(status.message()),
                             "upgrade the cluster, and do not switch "
                             "resource.k8s.io/v1 off in --runtime-config");
  return Diagnosis::Ok(TextAt(*version, "gitVersion") +
                       " serves resource.k8s.io/v1");
}

Diagnosis CheckFeatureGates(const absl::StatusOr<ApiConfig>& server,
                            const v1::NodeConfig& config) {
  if (!server.ok()) return Diagnosis::Skipped("there is no cluster to ask");
  const absl::StatusOr<ApiResponse> metrics =
      MakeCurlTransport(*server)->Send({.path = "/metrics"}, {});
  if (!metrics.ok())
    return Diagnosis::Skipped("the API server does not answer");
  if (metrics->code != 200)
    return Diagnosis::Skipped(
        "this kubeconfig may not read /metrics, which tells the gates");
  std::vector<std::string> on;
  std::vector<std::string> off;
  std::vector<std::string> lacks;
  std::vector<std::string> switches;
  const ExtendedResourceNames names = FindExtendedResourceNames(*server);
  for (const Gate& gate : GatesFor(config, names.are_wanted)) {
    const bool is_on = IsOn(metrics->body, gate.name);
    (is_on ? on : off).emplace_back(gate.name);
    if (is_on || gate.needed_by == nullptr) continue;
    lacks.push_back(absl::StrCat(gate.needed_by, " needs ", gate.name));
    switches.push_back(absl::StrCat(gate.name, "=true"));
  }
  if (!lacks.empty())
    return Diagnosis::Failed(
        absl::StrJoin(lacks, "; "),
        absl::StrCat("start the API server, the scheduler and the kubelets "
                     "with --feature-gates=",
                     absl::StrJoin(switches, ","), ", or change that setting"));
  if (names.were_dropped)
    return Diagnosis::Failed(
        "a class lost its extendedResourceName while the gate was off",
        "run `helm upgrade`, or `drawbridge-usernetes install`, with the same "
        "values");
  return Diagnosis::Ok(absl::StrCat(
      "on: ", absl::StrJoin(on, ", "),
      off.empty() ? "" : "; off, and not needed: ", absl::StrJoin(off, ", ")));
}

Diagnosis CheckNodeAddresses(const absl::StatusOr<ApiConfig>& server,
                             const std::string& node_name) {
  if (!server.ok()) return Diagnosis::Skipped("there is no cluster to ask");
  ApiClient api(MakeCurlTransport(*server));
  absl::StatusOr<ObjectList> nodes = api.List({"/api/v1/nodes"});
  // A kubelet may see only its own.
  if (absl::IsPermissionDenied(nodes.status()))
    nodes = api.List({.path = "/api/v1/nodes",
                      .field_selector = "metadata.name=" + node_name});
  if (!nodes.ok())
    return Diagnosis::Skipped(std::string(nodes.status().message()));
  if (nodes->items.empty()) return Diagnosis::Skipped("there is no node");
  std::vector<std::string> waiting;
  for (const Json& node : nodes->items) {
    if (!IsInitialized(node)) waiting.push_back(TextAt(node, "metadata.name"));
  }
  if (waiting.empty())
    return Diagnosis::Ok(nodes->items.size() > 1
                             ? "every node has its address"
                             : TextAt(nodes->items[0], "metadata.name") +
                                   " has its address");
  return Diagnosis::Failed(
      absl::StrCat("Drawbridge waits for the address of ",
                   absl::StrJoin(waiting, ", ")),
      "on Usernetes, run `make sync-external-ip` on the control plane's host; "
      "elsewhere, look at the cloud provider's controller");
}

Diagnosis CheckInstallation(const absl::StatusOr<ApiConfig>& server,
                            const std::string& name_space) {
  if (!server.ok()) return Diagnosis::Skipped("there is no cluster to ask");
  ApiClient api(MakeCurlTransport(*server));
  const absl::StatusOr<Json> set =
      api.Get(absl::StrCat("/apis/apps/v1/namespaces/", UrlEscape(name_space),
                           "/daemonsets/drawbridge"));
  if (absl::IsNotFound(set.status()))
    return Diagnosis::Warning(
        "Drawbridge is not installed in the namespace " + Quoted(name_space),
        "install it, or name its namespace with --namespace");
  if (!set.ok()) return Diagnosis::Skipped(std::string(set.status().message()));
  const int64_t wanted = NumberAt(*set, "status.desiredNumberScheduled");
  const int64_t ready = NumberAt(*set, "status.numberReady");
  const std::string finding = absl::StrCat("Drawbridge's pod is ready on ",
                                           ready, " of ", wanted, " nodes");
  if (wanted == 0)
    return Diagnosis::Failed(
        finding,
        "let the chart's node.nodeSelector and node.tolerations fit a node");
  if (ready == wanted) return Diagnosis::Ok(finding);
  return Diagnosis::Failed(
      finding,
      absl::StrCat("look for the cause in `kubectl -n ", Printable(name_space),
                   " describe daemonset,pods`"));
}

absl::StatusOr<std::string> InstalledNodeConfig(const ApiConfig& server,
                                                const std::string& name_space) {
  ApiClient api(MakeCurlTransport(server));
  ASSIGN_OR_RETURN(
      const Json map,
      api.Get(absl::StrCat("/api/v1/namespaces/", UrlEscape(name_space),
                           "/configmaps/drawbridge")));
  return TextOfKey(map, "data", "config.yaml");
}

}  // namespace drawbridge

#include "tests/bench/attaching.h"

#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/grpc_support.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/node/network/link_setup.h"
#include "proto/kubelet_dra.grpc.pb.h"
#include "proto/kubelet_dra.pb.h"
#include "proto/nri.pb.h"
#include "tests/bench/contender.h"
#include "tests/bench/publishing.h"
#include "tests/kernel/process.h"
#include "tests/kernel/scripted_runtime.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

namespace dra = ::k8s::io::kubelet::pkg::apis::dra::v1;
using Clock = std::chrono::steady_clock;

// One round has so many links, or more, so that it has so many pods.
constexpr int kLinks = 16;
constexpr int kLeastPods = 5;
constexpr char kPods[] = "/api/v1/namespaces/default/pods";
constexpr char kClaims[] =
    "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";

// A pod that is bound to the node, and its allocated claim. The kubelet leaves
// it alone, since it waits for a volume that never comes.
class Workload {
 public:
  Workload(ApiClient* api, const std::string& driver,
           const std::vector<std::string>& links)
      : api_(api) {
    Json claim = Json::parse(
        R"({"metadata": {"generateName": "bench-"}, "spec": {"devices": {}}})");
    Json allocated;
    for (size_t i = 0; i < links.size(); ++i) {
      const std::string request = absl::StrCat("link", i);
      const Json interface = {
          {"name", absl::StrCat("fast", i)},
          {"addresses", {absl::StrCat("198.18.", i, ".10/24")}}};
      claim["spec"]["devices"]["requests"].push_back(
          {{"name", request}, {"exactly", {{"deviceClassName", driver}}}});
      allocated["results"].push_back({{"request", request},
                                      {"driver", driver},
                                      {"pool", "node1"},
                                      {"device", links[i]}});
      allocated["config"].push_back(
          {{"source", "FromClaim"},
           {"requests", {request}},
           {"opaque",
            {{"driver", driver}, {"parameters", {{"interface", interface}}}}}});
    }
    claim = api->Create(kClaims, claim).value();
    name_ = TextAt(claim, "metadata.name");
    claim_uid_ = TextAt(claim, "metadata.uid");
    pod_uid_ = TextAt(
        api->Create(
               kPods,
               Json::parse(absl::StrReplaceAll(
                   R"({"metadata": {"name": "@"}, "spec": {"nodeName": "node1", "terminationGracePeriodSeconds": 0,
      "resourceClaims": [{"name": "c", "resourceClaimName": "@"}], "volumes": [{"name": "v", "configMap": {"name": "absent"}}],
      "containers": [{"name": "c", "image": "lab/tools:1", "resources": {"claims": [{"name": "c"}]},
        "volumeMounts": [{"name": "v", "mountPath": "/v"}]}]}})",
                   {{"@", name_}})))
            .value(),
        "metadata.uid");
    claim["status"] = {
        {"allocation", {{"devices", allocated}}},
        {"reservedFor",
         {{{"resource", "pods"}, {"name", name_}, {"uid", pod_uid_}}}}};
    const absl::Status status =
        api->Replace(claim_path() + "/status", claim).status();
    CHECK(status.ok()) << status;
    absl::SleepFor(
        absl::Milliseconds(400));  // For the cluster to have done with it.
  }
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  ~Workload() {
    const std::string path = absl::StrCat(kPods, "/", name_);
    api_->Delete(path, api_->Get(path).value()).IgnoreError();
  }

  std::string claim_path() const { return absl::StrCat(kClaims, "/", name_); }
  const std::string& pod_uid() const { return pod_uid_; }

  dra::ClaimBatch Batch() const {
    dra::ClaimBatch batch;
    dra::Claim* claim = batch.add_claims();
    claim->set_claim_namespace("default");
    claim->set_name(name_);
    claim->set_uid(claim_uid_);
    return batch;
  }

 private:
  ApiClient* api_;
  std::string name_;
  std::string claim_uid_;
  std::string pod_uid_;
};

// They are kept to the end, since a dying namespace slows every move.
const Pod& NewSandbox(std::list<Pod>* sandboxes) {
  return sandboxes->emplace_back(
      absl::StrCat("/run/netns/bench", sandboxes->size()));
}

}  // namespace

double MeasureAttachFloor(ApiClient* api) {
  HaveLinks(64);
  NetlinkSocket here = NetlinkSocket::Open().value();
  std::list<Pod> sandboxes;
  std::vector<double> times;
  for (int number = 0; number < kLinks; ++number) {
    const std::string link = absl::StrCat("lab", number);
    const Pod& sandbox = NewSandbox(&sandboxes);
    const Workload workload(api, "floor.example.com", {link});
    const int index = GetLinkByName(&here, link).value().index();
    const Clock::time_point start = Clock::now();
    CHECK(api->Get(workload.claim_path()).ok());
    const NetNamespace pod = NetNamespace::Open(sandbox.path()).value();
    CHECK(MoveLink(&here, index, pod, "fast0").ok());
    NetlinkSocket there = pod.OpenNetlink().value();
    const int new_index = GetLinkByName(&there, "fast0").value().index();
    CHECK(
        AddAddress(&there, new_index, {ParseIpPrefix("198.18.0.10/24").value()})
            .ok());
    CHECK(
        there.Change(LinkRequest(RTM_SETLINK, new_index, IFF_UP, IFF_UP)).ok());
    times.push_back(MillisecondsSince(start));
    sandbox.Run("ip link delete fast0");
  }
  return Median(times);
}

Json MeasureAttach(ApiClient* api, const Contender& contender,
                   const std::string& prefix, int links_per_pod) {
  HaveLinks(64);
  // Without a carrier, no address would be probed for.
  Shell(
      "ip -netns far -brief link | sed 's/[@ ].*//; s/.*/link set & up/' | ip "
      "-netns far -batch -");
  const SliceWatch watch(api, contender.driver);
  RunningContender running(contender);
  const int link_count = std::max(kLinks, kLeastPods * links_per_pod);
  watch.Await(0, link_count - 1, prefix);
  // The kubelet keeps its connection.
  dra::DRAPlugin::Stub plugin(
      ChannelFromSocket(ConnectToUnixSocket(contender.dra_socket).value()));
  std::list<Pod> sandboxes;
  std::map<std::string, std::vector<double>> times;
  for (int first = 0; first < link_count; first += links_per_pod) {
    std::vector<std::string> links(links_per_pod);
    for (int i = 0; i < links_per_pod; ++i)
      links[i] = absl::StrCat(prefix, first + i);
    const Pod& sandbox = NewSandbox(&sandboxes);
    const Workload workload(api, contender.driver, links);
    const nri::EventRequest event =
        SandboxEvent(workload.pod_uid(), sandbox.path());
    nri::EventRequest creation = event;
    creation.mutable_container()->set_state(nri::Container::CREATED);
    ScriptedRuntime* runtime = running.runtime();

    const Clock::time_point start = Clock::now();
    const dra::PrepareResponse prepared =
        CallUnary(&plugin, &dra::DRAPlugin::Stub::NodePrepareResources,
                  workload.Batch(), absl::Seconds(45))
            .value();
    times["prepare_ms"].push_back(MillisecondsSince(start));
    const absl::Status attached =
        runtime->Call("RunPodSandbox", event).status();
    times["ms"].push_back(MillisecondsSince(start));
    // At the worst, with a runtime that needs no time of its own.
    CHECK(runtime->Call("CreateContainer", creation).ok() || !attached.ok());
    times["probe_wait_ms"].push_back(MillisecondsSince(start) -
                                     times["ms"].back());
    times["nri_ms"].push_back(times["ms"].back() - times["prepare_ms"].back());

    CHECK(
        attached.ok() &&
        absl::StrContains(sandbox.Run("ip address show up"),
                          absl::StrCat("198.18.", links_per_pod - 1, ".10/24")))
        << contender.driver << " has not attached " << links[0] << ": "
        << prepared.DebugString() << attached;
    CHECK(runtime->Call("StopPodSandbox", event).ok());
    CHECK(CallUnary(&plugin, &dra::DRAPlugin::Stub::NodeUnprepareResources,
                    workload.Batch(), absl::Seconds(45))
              .ok());
  }
  Json medians;
  for (const auto& [name, values] : times) medians[name] = Median(values);
  return medians;
}

}  // namespace drawbridge

#include "unprivileged-agent/agent/agent.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/files.h"
#include "base/grpc_support.h"
#include "base/keyed_mutex.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/agent/driver.h"
#include "unprivileged-agent/agent/retired_drivers.h"
#include "unprivileged-agent/agent/served_families.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/grant_reaper.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/claims/node_pods.h"
#include "unprivileged-agent/dev/discovery.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/curl_transport.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kubelet/kubelet_plugin.h"
#include "unprivileged-agent/kubelet/rival_drivers.h"
#include "unprivileged-agent/metrics/metrics.h"
#include "unprivileged-agent/metrics/metrics_relay.h"
#include "unprivileged-agent/slices/slice_publisher.h"
#include "unprivileged-agent/tunnel/tunnel_keeper.h"
#include "unprivileged-agent/tunnel/tunnel_report.h"

namespace drawbridge {
namespace {

// The drivers, which the HTTP server asks about from before they exist.
class Drivers {
 public:
  void Set(std::vector<std::unique_ptr<Driver>> drivers) {
    drivers_ = std::move(drivers);
    is_set_ = true;
  }

  bool is_set() const { return is_set_; }

  void ForEach(absl::FunctionRef<void(Driver&)> visit) const {
    if (!is_set_) return;
    for (const std::unique_ptr<Driver>& driver : drivers_) visit(*driver);
  }

 private:
  std::vector<std::unique_ptr<Driver>> drivers_;
  std::atomic<bool> is_set_ = false;
};

std::string MetricsText(const Drivers& drivers, const HelperClient& helper,
                        Metrics* metrics, const TunnelKeeper& tunnel) {
  metrics->SetHelperConnected(helper.is_connected());
  drivers.ForEach([](const Driver& driver) { driver.UpdateMetrics(); });
  return metrics->Text() + ReportAsMetrics(tunnel.Report());
}

void NoteHostHelper(const v1::NetDeviceList& list, Metrics* metrics) {
  // The helper goes on listing granted devices while the host helper is away.
  const size_t lent =
      std::ranges::count_if(list.devices(), [](const v1::NetDevice& device) {
        return device.origin() == v1::NetDevice::HOST && !device.missing();
      });
  metrics->SetHostHelper(list.host_is_away(), list.host_is_away() ? 0 : lent);
}

HttpResponse Answer(const HttpRequest& request, const Drivers& drivers,
                    const HelperClient& helper, Metrics* metrics,
                    const TunnelKeeper& tunnel) {
  if (request.method != "GET") return {405, "only GET\n"};
  if (request.path == "/healthz") return {200, "ok\n"};
  if (request.path == "/metrics")
    return {200, MetricsText(drivers, helper, metrics, tunnel),
            kMetricsContentType};
  if (request.path == "/peers")
    return {200, DumpJson(ReportAsJson(tunnel.Report())), "application/json"};
  if (request.path != "/readyz")
    return {404, "try /healthz, /readyz, /metrics or /peers\n"};
  if (!drivers.is_set()) return {503, "waiting for the API server\n"};
  if (!helper.is_connected()) return {503, "waiting for the helper\n"};
  absl::Status status;
  drivers.ForEach(
      [&](const Driver& driver) { status.Update(driver.Readiness()); });
  return status.ok() ? HttpResponse{200, "ok\n"}
                     : HttpResponse{503, absl::StrCat(status.message(), "\n")};
}

// A server that is away is waited for. Any other failure needs a person.
absl::Status WaitForApiServer(ApiClient* api, const std::stop_token& stop) {
  Backoff backoff(absl::Milliseconds(250), absl::Seconds(10));
  while (true) {
    absl::Status status = RequireResourceApi(api);
    if (!absl::IsUnavailable(status)) return status;
    LogIfError(status, "waiting");
    if (!SleepUnlessStopped(backoff.Next(), stop)) return status;
  }
}

}  // namespace

absl::Status CheckDriverNames(const v1::NodeConfig& config,
                              const std::string& kubelet_root) {
  const std::set<std::string> names = DriverNames(EnabledFamilies(config));
  return RequireNoRival(kubelet_root, {names.begin(), names.end()});
}

absl::Status RunAgent(const AgentSettings& settings,
                      const std::stop_token& stop) {
  if (!IsDnsSubdomain(settings.node_name))
    return absl::InvalidArgumentError(
        Quoted(settings.node_name) + " is not a node's name; give --node-name");
  if (!settings.kubelet_root.starts_with('/'))
    return absl::InvalidArgumentError(
        "--kubelet-root must be an absolute path");
  ASSIGN_OR_RETURN(const v1::NodeConfig config,
                   LoadNodeConfig(settings.config, settings.node_name));
  ASSIGN_OR_RETURN(ApiConfig api_config, LoadApiConfig(settings.kubeconfig));
  StartGrpc();
  RETURN_IF_ERROR(CheckDriverNames(config, settings.kubelet_root));

  Metrics metrics;
  ApiClient api(MakeCurlTransport(std::move(api_config)),
                std::bind_front(&Metrics::CountApiRequest, &metrics));
  const std::stop_callback end_api_calls(stop, [&] { api.Shutdown(); });
  HelperClient helper(settings.helper_socket);
  NodePods pods(&api, settings.node_name);
  Discovery discovery({.config = config.dev(),
                       .node_name = settings.node_name,
                       .name_space = settings.name_space,
                       .handlers_directory = settings.handlers_directory,
                       .handlers_file = PluginDirectory(settings.kubelet_root) +
                                        "/handlers.json"},
                      &api);
  TunnelKeeper tunnel(config.net(), settings.node_name, &api, &helper);
  KeyedMutex locks;
  Drivers drivers;
  std::unique_ptr<HttpServer> http;
  if (!settings.http_address.empty()) {
    ASSIGN_OR_RETURN(http, HttpServer::Start({.address = settings.http_address},
                                             [&](const HttpRequest& request) {
                                               return Answer(request, drivers,
                                                             helper, &metrics,
                                                             tunnel);
                                             }));
  }
  UniqueFd metrics_listener;
  std::jthread metrics_server;
  if (!settings.metrics_socket.empty()) {
    RETURN_IF_ERROR(MakeDirectories(
        std::filesystem::absolute(settings.metrics_socket).parent_path(),
        0755));
    ASSIGN_OR_RETURN(metrics_listener,
                     ListenOnUnixSocket(settings.metrics_socket));
    metrics_server = std::jthread([&](const std::stop_token& done) {
      ServeMetricsSocket(
          metrics_listener,
          [&] { return MetricsText(drivers, helper, &metrics, tunnel); }, done);
    });
  }
  if (absl::Status status = WaitForApiServer(&api, stop); !status.ok())
    return stop.stop_requested() ? absl::OkStatus() : status;

  const AgentContext context{.config = &config,
                             .api = &api,
                             .helper = &helper,
                             .pods = &pods,
                             .discovery = &discovery,
                             .metrics = &metrics,
                             .locks = &locks,
                             .node_name = settings.node_name,
                             .name_space = settings.name_space,
                             .kubelet_root = settings.kubelet_root,
                             .stop = stop};
  std::vector<std::unique_ptr<Driver>> started;
  for (ServedFamily& family : ServedFamilies(context)) {
    ASSIGN_OR_RETURN(started.emplace_back(),
                     Driver::Start(std::move(family), context));
  }
  drivers.Set(std::move(started));

  const std::jthread pod_watch([&] { pods.Follow(stop); });
  const std::jthread slice_watch([&] {
    std::vector<SlicePublisher*> publishers;
    drivers.ForEach(
        [&](Driver& driver) { publishers.push_back(driver.publisher()); });
    FollowNodeSlices(&api, settings.node_name, publishers, stop);
  });
  const std::jthread retirement([&] {
    ServeRetiredDrivers(context, DriverNames(EnabledFamilies(config)));
  });
  GrantReaper reaper({&api, &helper, &pods, &locks,
                      [&](v1::Family family, const ObjectRef& claim) {
                        drivers.ForEach([&](Driver& driver) {
                          if (driver.family().id() == family)
                            driver.Prepare(claim);
                        });
                      }},
                     settings.node_name);
  const std::jthread discovering([&] {
    // The agent finds these devices itself, so its own passes publish them.
    auto publish = [&] {
      drivers.ForEach([&](Driver& driver) {
        if (!driver.family().is_in_inventory()) driver.OnDevices({});
      });
    };
    if (config.dev().enabled()) discovery.Run(publish, stop);
  });
  const std::jthread tunnelling([&] { tunnel.Run(stop); });
  const std::jthread grants([&] {
    helper.FollowGrants(
        [&](const v1::GrantList& list) {
          discovery.OnGrants(list);
          reaper.OnGrants(list);
          drivers.ForEach([&](Driver& driver) { driver.OnGrants(list); });
        },
        stop);
  });
  helper.FollowDevices(
      [&](const v1::Inventory& list) {
        discovery.OnDevices(list);
        tunnel.OnDevices(list.net());
        if (config.net().enabled()) NoteHostHelper(list.net(), &metrics);
        drivers.ForEach([&](Driver& driver) {
          if (driver.family().is_in_inventory()) driver.OnDevices(list);
        });
      },
      stop);
  return absl::OkStatus();
}

}  // namespace drawbridge

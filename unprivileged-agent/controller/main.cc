// drawbridge-controller: the part that runs once for the cluster.

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/change_signal.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "base/files.h"
#include "base/run_until_signalled.h"
#include "base/status.h"
#include "base/text.h"
#include "base/this_node.h"
#include "glog/logging.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/admission/cluster_objects.h"
#include "unprivileged-agent/claims/claims_in_use.h"
#include "unprivileged-agent/controller/certificate_keeper.h"
#include "unprivileged-agent/controller/claim_upkeep.h"
#include "unprivileged-agent/controller/leadership.h"
#include "unprivileged-agent/controller/link_endpoints.h"
#include "unprivileged-agent/controller/reconciler.h"
#include "unprivileged-agent/controller/waiting_claims.h"
#include "unprivileged-agent/controller/webhook.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/curl_transport.h"

namespace drawbridge {
namespace {

struct Settings {
  std::string config;
  std::string kubeconfig;
  std::string name_space = "drawbridge";
  std::string webhook_name = "drawbridge-webhook";
  std::string https_address = ":9443";
  std::string metrics_address;
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> drivers;
  std::vector<std::string> endpoint_ranges;
  bool keeps_pods = false;
  bool ignores_services = false;
};

absl::StatusOr<TlsIdentity> ReadIdentity(const Settings& settings) {
  TlsIdentity identity;
  ASSIGN_OR_RETURN(identity.certificate, ReadFile(settings.certificate_file));
  ASSIGN_OR_RETURN(identity.key, ReadFile(settings.key_file));
  return identity;
}

absl::Status Run(const Settings& settings, const std::stop_token& stop) {
  // What the controller reads cannot differ by node.
  ASSIGN_OR_RETURN(const v1::NodeConfig config,
                   LoadNodeConfig(settings.config, ""));
  ASSIGN_OR_RETURN(ApiConfig api_config, LoadApiConfig(settings.kubeconfig));
  // The second one still works as we stop, to give up the lead.
  ApiClient api(MakeCurlTransport(api_config));
  ApiClient lease_api(MakeCurlTransport(std::move(api_config)));
  const std::stop_callback end_api_calls(stop, [&] { api.Shutdown(); });

  HttpServer::Options options{
      .address = settings.https_address,
      .max_body_size = kMaxReviewSize,
      .identity = [&] { return ReadIdentity(settings); }};
  CertificateKeeper keeper(&api, settings.name_space, settings.webhook_name);
  std::jthread renewal;
  if (settings.certificate_file.empty()) {
    renewal = std::jthread(std::bind_front(&CertificateKeeper::Run, &keeper));
    options.identity = [&] { return keeper.identity(); };
    // Until the API server can trust us, we do not listen, and so are not
    // ready.
    while (keeper.identity().certificate.empty()) {
      if (!SleepUnlessStopped(absl::Milliseconds(20), stop))
        return absl::OkStatus();
    }
  }

  ClusterObjects objects(&api);
  std::set<std::string> drivers = DriverNames(AllFamilies(config));
  drivers.insert(settings.drivers.begin(), settings.drivers.end());
  const Webhook webhook(config, settings.name_space, &objects, drivers, [&] {
    return CheckUnused(&api, {drivers.begin(), drivers.end()});
  });
  ASSIGN_OR_RETURN(
      const std::unique_ptr<HttpServer> server,
      HttpServer::Start(options, std::bind_front(&Webhook::Answer, &webhook)));
  LOG(INFO) << "serving the admission webhook on port " << server->port();
  std::optional<WaitingClaims> waiting;
  std::unique_ptr<HttpServer> metrics_server;
  if (!settings.metrics_address.empty()) {
    waiting.emplace(&api, drivers);
    ASSIGN_OR_RETURN(
        metrics_server,
        HttpServer::Start({.address = settings.metrics_address},
                          std::bind_front(&WaitingClaims::Answer, &*waiting)));
  }
  const std::jthread upkeep([&] {
    RunClaimUpkeep(&api, {settings.name_space, drivers, !settings.keeps_pods},
                   stop);
  });
  std::jthread endpoints;
  if (!settings.ignores_services)
    endpoints = std::jthread([&] {
      RunLinkEndpoints(&api,
                       {settings.name_space, drivers,
                        ParseIpPrefixes(settings.endpoint_ranges)},
                       stop);
    });
  Leadership leadership(&lease_api, settings.name_space, DefaultNodeName());
  RunReconciler(&api, &leadership, config.dev().driver_name(), stop);
  return absl::OkStatus();
}

}  // namespace
}  // namespace drawbridge

int main(int argc, char** argv) {
  drawbridge::Settings settings;
  const drawbridge::CommandLine command{
      .program = "drawbridge-controller",
      .usage = "[FLAG...]",
      .summary =
          "Serves the admission webhooks, replaces pods that lack their "
          "devices, frees\nthe addresses of dead nodes, and keeps the "
          "EndpointSlices of claimed links. For\ndiscovered devices, it keeps "
          "their classes, their brokers, and the slices of\nthose that several "
          "nodes see.",
      .flags = {
          {"config", "FILE",
           "The node configuration. Without it, the defaults apply.",
           &settings.config},
          {"kubeconfig", "FILE",
           "How to reach the API server. Without it, the pod's service "
           "account.",
           &settings.kubeconfig},
          {"namespace", "NAME", "Drawbridge's own namespace.",
           &settings.name_space},
          {"webhook-name", "NAME",
           "The name of the webhook's Service, Secret and configurations.",
           &settings.webhook_name},
          {"https-address", "IP:PORT",
           "Where to serve the webhooks, /healthz and /readyz.",
           &settings.https_address},
          {"metrics-address", "IP:PORT",
           "Where to serve /metrics, in plain HTTP.",
           &settings.metrics_address},
          {"tls-cert", "FILE",
           "A certificate chain, as PEM. Without it, one is made and kept in "
           "the Secret.",
           &settings.certificate_file},
          {"tls-key", "FILE", "Its key, as PEM.", &settings.key_file},
          {"driver", "NAME",
           "Each driver name that only the configuration's overrides have.",
           &settings.drivers},
          {"keep-pods", nullptr, "Replace no pod that lacks its device.",
           &settings.keeps_pods},
          {"ignore-services", nullptr,
           "Give no Service the addresses of claimed links.",
           &settings.ignores_services},
          {"endpoint-range", "ADDRESS/PREFIX",
           "Each range whose addresses a Service may have though no pool gave "
           "them.",
           &settings.endpoint_ranges},
      }};
  drawbridge::ParseOrExit(command, argc, argv);
  if (settings.certificate_file.empty() != settings.key_file.empty())
    drawbridge::ExitWithUsageError(
        command, "give both --tls-cert and --tls-key, or neither");
  if (!drawbridge::IsDnsLabel(settings.name_space) ||
      !drawbridge::IsDnsLabel(settings.webhook_name))
    drawbridge::ExitWithUsageError(command,
                                   "--namespace and --webhook-name take "
                                   "lower-case letters, digits and dashes");
  for (const std::string& range : settings.endpoint_ranges) {
    if (!drawbridge::ParseIpPrefix(range))
      drawbridge::ExitWithUsageError(
          command, "--endpoint-range: " + drawbridge::Quoted(range) +
                       " is not ADDRESS/PREFIX");
  }
  drawbridge::InitDaemon(command.program);
  return drawbridge::ExitStatus(
      command, drawbridge::RunUntilSignalled(
                   std::bind_front(drawbridge::Run, settings)));
}

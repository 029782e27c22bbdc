// drawbridge-controller: the part that runs once for the cluster.

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "base/node_config.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "glog/logging.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/controller/webhook.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/http/http_server.h"

namespace drawbridge {
namespace {

absl::Status Run(const std::string& config_file,
                 const HttpServer::Options& options) {
  // No node's overrides apply here.
  ASSIGN_OR_RETURN(const v1::NodeConfig config,
                   LoadNodeConfig(config_file, ""));
  const std::vector<std::unique_ptr<DeviceFamily>> families =
      MakeFamilies(config, Sysfs());
  ASSIGN_OR_RETURN(const std::unique_ptr<HttpServer> server,
                   HttpServer::Start(options, [&](const HttpRequest& request) {
                     return AnswerWebhook(request, families);
                   }));
  LOG(INFO) << "serving the admission webhook on port " << server->port();
  WaitForStopSignal();
  return absl::OkStatus();
}

}  // namespace

}  // namespace drawbridge

int main(int argc, char** argv) {
  std::string config;
  drawbridge::HttpServer::Options options{
      .address = ":9443", .max_body_size = drawbridge::kMaxReviewSize};
  const drawbridge::CommandLine command{
      .program = "drawbridge-controller",
      .usage = "--tls-cert FILE --tls-key FILE [FLAG...]",
      .summary =
          "Serves the admission webhook that checks Drawbridge's configuration "
          "in claims,\ntemplates and classes.",
      .flags = {
          {"config", "FILE", "The node configuration, for the drivers' names.",
           &config},
          {"https-address", "IP:PORT",
           "Where to serve /validate, /healthz and /readyz.", &options.address},
          {"tls-cert", "FILE", "The server's certificate chain, as PEM.",
           &options.certificate_file},
          {"tls-key", "FILE", "Its key, as PEM.", &options.key_file},
      }};
  drawbridge::ParseOrExit(command, argc, argv);
  if (options.certificate_file.empty() || options.key_file.empty())
    drawbridge::ExitWithUsageError(command,
                                   "--tls-cert and --tls-key are required");
  drawbridge::InitDaemon(command.program);
  return drawbridge::ExitStatus(command, drawbridge::Run(config, options));
}

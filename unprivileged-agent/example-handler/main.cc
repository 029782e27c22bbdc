// drawbridge-example-handler: a whole external discovery handler, to copy
// from. It "finds" the devices that its details list, such as
//
//   devices: [{id: scope-1, node: /dev/null, mount: /srv/scope}]
//
// and gives each the discovery properties, and its id as EXAMPLE_ID.
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "base/grpc_support.h"
#include "base/run_until_signalled.h"
#include "base/status.h"
#include "base/text.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/server_builder.h"
#include "proto/akri.grpc.pb.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

struct Settings {
  std::string name = "example";
  std::string directory = Environment("DISCOVERY_HANDLERS_DIRECTORY");
  std::string tcp_address;
  bool is_shared = false;
};

v0::Sightings Discover(const v0::Query& query) {
  v0::Sightings sightings;
  const YAML::Node details = YAML::Load(query.details());
  for (const YAML::Node& entry : details["devices"]) {
    v0::Sighting* device = sightings.add_devices();
    device->set_id(entry["id"].as<std::string>());
    (*device->mutable_properties())["EXAMPLE_ID"] = device->id();
    for (const auto& [name, value] : query.properties())
      (*device->mutable_properties())[name] = Printable(value.content());
    if (entry["node"]) {
      v0::Sighting::Node* node = device->add_nodes();
      node->set_host_path(entry["node"].as<std::string>());
      node->set_container_path("/dev/example");
    }
    if (entry["mount"]) {
      v0::Sighting::Mount* mount = device->add_mounts();
      mount->set_host_path(entry["mount"].as<std::string>());
      mount->set_container_path("/example");
      mount->set_read_only(true);
    }
  }
  return sightings;
}

class Handler final : public v0::DiscoveryHandler::Service {
 public:
  grpc::Status Discover(grpc::ServerContext* context, const v0::Query* query,
                        grpc::ServerWriter<v0::Sightings>* writer) override {
    try {
      writer->Write(drawbridge::Discover(*query));
    } catch (const YAML::Exception& error) {
      return {grpc::StatusCode::INVALID_ARGUMENT, error.what()};
    }
    // A real handler would write the whole list again after each change.
    while (!context->IsCancelled()) absl::SleepFor(absl::Milliseconds(200));
    return grpc::Status::OK;
  }
};

absl::Status Run(const Settings& settings, const std::stop_token& stop) {
  const bool is_tcp = !settings.tcp_address.empty();
  v0::Handler self;
  self.set_name(settings.name);
  self.set_endpoint(
      is_tcp ? "http://" + settings.tcp_address
             : absl::StrCat(settings.directory, "/", settings.name, ".sock"));
  self.set_transport(is_tcp ? v0::Handler::TCP : v0::Handler::UNIX_SOCKET);
  self.set_is_shared(settings.is_shared);
  Handler handler;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(
      is_tcp ? settings.tcp_address : "unix:" + self.endpoint(),
      grpc::InsecureServerCredentials());
  const std::unique_ptr<grpc::Server> server =
      builder.RegisterService(&handler).BuildAndStart();
  if (server == nullptr)
    return absl::InternalError("cannot listen at " +
                               Printable(self.endpoint()));
  // Registering again does no harm, and finds an agent that has forgotten us.
  do {
    v0::Registration::Stub agent(grpc::CreateChannel(
        absl::StrCat("unix:", settings.directory, "/agent-registration.sock"),
        grpc::InsecureChannelCredentials()));
    LogIfError(
        CallUnary(&agent, &v0::Registration::Stub::RegisterDiscoveryHandler,
                  self, absl::Seconds(5))
            .status(),
        "register");
  } while (SleepUnlessStopped(absl::Seconds(10), stop));
  server->Shutdown(absl::ToChronoTime(absl::Now()));
  return absl::OkStatus();
}

}  // namespace
}  // namespace drawbridge

int main(int argc, char** argv) {
  drawbridge::Settings settings;
  const drawbridge::CommandLine command{
      .program = "drawbridge-example-handler",
      .usage = "[FLAG...]",
      .summary =
          "An external discovery handler that reports the devices which its "
          "details list.",
      .flags = {{"name", "NAME", "Its discoveryHandlerName.", &settings.name},
                {"directory", "DIR", "The agent's folder for handlers.",
                 &settings.directory},
                {"tcp-address", "IP:PORT",
                 "Listen there, and not on a socket in that folder.",
                 &settings.tcp_address},
                {"shared", nullptr, "Its devices are attached to the network.",
                 &settings.is_shared}}};
  drawbridge::ParseOrExit(command, argc, argv);
  drawbridge::InitDaemon(command.program);
  return drawbridge::ExitStatus(
      command, drawbridge::RunUntilSignalled(
                   std::bind_front(drawbridge::Run, settings)));
}

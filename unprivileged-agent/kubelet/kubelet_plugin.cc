#include "unprivileged-agent/kubelet/kubelet_plugin.h"

#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/memory/memory.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "grpcpp/grpcpp.h"
#include "proto/kubelet_registration.grpc.pb.h"
#include "proto/kubelet_registration.pb.h"

namespace drawbridge {
namespace {

// gRPC replaces a stale socket, and removes its own when it stops.
absl::StatusOr<std::unique_ptr<grpc::Server>> ServeAt(
    const std::string& path, const std::vector<grpc::Service*>& services) {
  const std::string folder = std::filesystem::path(path).parent_path();
  if (path.size() >= sizeof(sockaddr_un::sun_path))
    return absl::InvalidArgumentError(
        absl::StrCat("a socket's path holds 107 bytes, so shorten "
                     "--kubelet-root or the driver's name: ",
                     Printable(path)));
  if (access(folder.c_str(), W_OK) != 0)
    return ErrnoStatus(absl::StrCat(
        "write to ", Printable(folder),
        " (is --kubelet-root right, and has --chown-to been run?)"));
  if (ConnectToUnixSocket(path).ok())
    return absl::FailedPreconditionError("another agent is listening on " +
                                         Printable(path));
  grpc::ServerBuilder builder;
  builder.AddListeningPort(
      "unix:" +
          absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}}),
      grpc::InsecureServerCredentials());
  for (grpc::Service* service : services) builder.RegisterService(service);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr)
    return absl::UnavailableError("cannot listen on " + Printable(path));
  return server;
}

}  // namespace

class KubeletPlugin::Registration {
 public:
  Registration(const std::string& driver, const std::string& endpoint,
               const std::string& folder)
      : outcome_(absl::UnavailableError(absl::StrCat(
            "the kubelet has not yet looked in ", Printable(folder)))) {
    info_.set_type("DRAPlugin");
    info_.set_name(driver);
    info_.set_endpoint(endpoint);
    // The kubelet takes the first of each service that it knows.
    info_.add_supported_versions("v1.DRAPlugin");
    info_.add_supported_versions("v1.DRAResourceHealth");
    info_.add_supported_versions("v1alpha1.DRAResourceHealth");
  }

  // A new socket makes the kubelet start the registration again.
  absl::Status Listen(const std::string& path) {
    server_.reset();
    service_ = std::make_unique<Service>(this);
    ASSIGN_OR_RETURN(server_, ServeAt(path, {service_.get()}));
    return absl::OkStatus();
  }

  absl::Status outcome() const {
    absl::MutexLock lock(&mutex_);
    return outcome_;
  }

  ChangeSignal* answers() { return &answers_; }

 private:
  class Service final : public pluginregistration::Registration::Service {
   public:
    explicit Service(KubeletPlugin::Registration* owner) : owner_(owner) {}

    grpc::Status GetInfo(grpc::ServerContext*,
                         const pluginregistration::InfoRequest*,
                         pluginregistration::PluginInfo* info) override {
      *info = owner_->info_;
      return grpc::Status::OK;
    }

    grpc::Status NotifyRegistrationStatus(
        grpc::ServerContext*,
        const pluginregistration::RegistrationStatus* status,
        pluginregistration::RegistrationStatusResponse*) override {
      absl::MutexLock lock(&owner_->mutex_);
      owner_->outcome_ =
          status->plugin_registered()
              ? absl::OkStatus()
              : absl::AbortedError("the kubelet refused the driver: " +
                                   Printable(status->error()));
      LOG(INFO) << owner_->info_.name() << ": "
                << (owner_->outcome_.ok() ? "registered with the kubelet"
                                          : owner_->outcome_.message());
      owner_->answers_.Notify();
      return grpc::Status::OK;
    }

   private:
    KubeletPlugin::Registration* owner_;
  };

  pluginregistration::PluginInfo info_;
  ChangeSignal answers_;
  mutable absl::Mutex mutex_;
  absl::Status outcome_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

std::string RegistrationDirectory(const std::string& kubelet_root) {
  return std::filesystem::path(kubelet_root) / "plugins_registry/drawbridge";
}

std::string PluginDirectory(const std::string& kubelet_root) {
  return std::filesystem::path(kubelet_root) / "plugins/drawbridge";
}

KubeletPlugin::KubeletPlugin() = default;

KubeletPlugin::~KubeletPlugin() {
  // The kubelet never ends its health stream.
  if (plugin_server_ != nullptr)
    plugin_server_->Shutdown(std::chrono::system_clock::now() +
                             std::chrono::seconds(1));
}

absl::StatusOr<std::unique_ptr<KubeletPlugin>> KubeletPlugin::Start(
    const std::string& kubelet_root, const std::string& driver,
    std::vector<std::unique_ptr<grpc::Service>> services) {
  auto plugin = absl::WrapUnique(new KubeletPlugin());
  plugin->services_ = std::move(services);
  std::vector<grpc::Service*> served(plugin->services_.size());
  std::ranges::transform(plugin->services_, served.begin(),
                         [](const auto& service) { return service.get(); });
  // The kubelet connects to this one as soon as it has found the other.
  const std::string endpoint =
      absl::StrCat(PluginDirectory(kubelet_root), "/", driver, ".sock");
  ASSIGN_OR_RETURN(plugin->plugin_server_, ServeAt(endpoint, served));

  plugin->registration_ = std::make_unique<Registration>(
      driver, endpoint, RegistrationDirectory(kubelet_root));
  const std::string path =
      absl::StrCat(RegistrationDirectory(kubelet_root), "/", driver, ".sock");
  RETURN_IF_ERROR(plugin->registration_->Listen(path));
  // Before 1.36, the kubelet does not come back to a socket that it has
  // refused.
  plugin->thread_ = std::jthread([registration = plugin->registration_.get(),
                                  path](const std::stop_token& stop) {
    Backoff backoff(absl::Milliseconds(250), absl::Seconds(30));
    for (uint64_t seen = 0; registration->answers()->Wait(
             &seen, absl::InfiniteDuration(), stop);) {
      if (!absl::IsAborted(registration->outcome())) {
        backoff.Reset();
        continue;
      }
      while (SleepUnlessStopped(backoff.Next(), stop)) {
        const absl::Status status = registration->Listen(path);
        LogIfError(status, "register again");
        if (status.ok()) break;
      }
    }
  });
  return plugin;
}

absl::Status KubeletPlugin::registration() const {
  return registration_->outcome();
}

}  // namespace drawbridge

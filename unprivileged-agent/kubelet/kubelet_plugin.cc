#include "unprivileged-agent/kubelet/kubelet_plugin.h"

#include <sys/un.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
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
#include "base/files.h"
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
absl::Status AddSocket(const std::string& path, grpc::ServerBuilder* builder) {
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
  builder->AddListeningPort(
      "unix:" +
          absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}}),
      grpc::InsecureServerCredentials());
  return absl::OkStatus();
}

// Makes a listening socket vanish and appear again, which has the kubelet start
// its registration anew. The kubelet ignores a name that starts with a dot.
absl::Status Reannounce(const std::filesystem::path& socket) {
  const std::string hidden =
      socket.parent_path() / ("." + socket.filename().string());
  RETURN_IF_ERROR(RemoveFile(hidden));
  if (link(socket.c_str(), hidden.c_str()) != 0 ||
      unlink(socket.c_str()) != 0 ||
      rename(hidden.c_str(), socket.c_str()) != 0)
    return ErrnoStatus("renew " + Printable(socket.string()));
  return absl::OkStatus();
}

}  // namespace

class KubeletPlugin::Registration final
    : public pluginregistration::Registration::Service {
 public:
  Registration(const std::string& driver, const std::string& endpoint,
               const std::string& folder)
      : path_(absl::StrCat(folder, "/", driver, ".sock")),
        outcome_(absl::UnavailableError(absl::StrCat(
            "the kubelet has not yet looked in ", Printable(folder)))) {
    info_.set_type("DRAPlugin");
    info_.set_name(driver);
    info_.set_endpoint(endpoint);
    // The kubelet takes the first of each service that it knows.
    info_.add_supported_versions("v1.DRAPlugin");
    info_.add_supported_versions("v1.DRAResourceHealth");
    info_.add_supported_versions("v1alpha1.DRAResourceHealth");
  }

  const std::string& path() const { return path_; }

  absl::Status outcome() const {
    absl::MutexLock lock(&mutex_);
    return outcome_;
  }

  grpc::Status GetInfo(grpc::ServerContext*,
                       const pluginregistration::InfoRequest*,
                       pluginregistration::PluginInfo* info) override {
    *info = info_;
    return grpc::Status::OK;
  }

  grpc::Status NotifyRegistrationStatus(
      grpc::ServerContext*,
      const pluginregistration::RegistrationStatus* status,
      pluginregistration::RegistrationStatusResponse*) override {
    absl::MutexLock lock(&mutex_);
    outcome_ = status->plugin_registered()
                   ? absl::OkStatus()
                   : absl::AbortedError("the kubelet refused the driver: " +
                                        Printable(status->error()));
    LOG(INFO) << info_.name() << ": "
              << (outcome_.ok() ? "registered with the kubelet"
                                : outcome_.message());
    answers_.Notify();
    if (!outcome_.ok() && !retries_.joinable())
      retries_ =
          std::jthread(std::bind_front(&Registration::RetryRefusals, this));
    return grpc::Status::OK;
  }

 private:
  // Before 1.36, the kubelet does not come back to a socket that it has
  // refused.
  void RetryRefusals(const std::stop_token& stop) {
    Backoff backoff(absl::Milliseconds(250), absl::Seconds(30));
    for (uint64_t seen = 0;
         answers_.Wait(&seen, absl::InfiniteDuration(), stop);) {
      if (outcome().ok()) {
        backoff.Reset();
        continue;
      }
      while (SleepUnlessStopped(backoff.Next(), stop)) {
        const absl::Status status = Reannounce(path_);
        LogIfError(status, "register again");
        if (status.ok()) break;
      }
    }
  }

  const std::string path_;
  pluginregistration::PluginInfo info_;
  ChangeSignal answers_;
  mutable absl::Mutex mutex_;
  absl::Status outcome_ ABSL_GUARDED_BY(mutex_);
  // Started by the first refusal.
  std::jthread retries_ ABSL_GUARDED_BY(mutex_);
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
  if (server_ != nullptr)
    server_->Shutdown(std::chrono::system_clock::now() +
                      std::chrono::seconds(1));
}

absl::StatusOr<std::unique_ptr<KubeletPlugin>> KubeletPlugin::Start(
    const std::string& kubelet_root, const std::string& driver,
    std::vector<std::unique_ptr<grpc::Service>> services) {
  auto plugin = absl::WrapUnique(new KubeletPlugin());
  plugin->services_ = std::move(services);
  const std::string endpoint =
      absl::StrCat(PluginDirectory(kubelet_root), "/", driver, ".sock");
  plugin->registration_ = std::make_unique<Registration>(
      driver, endpoint, RegistrationDirectory(kubelet_root));

  // One server has both sockets, since each server keeps a thread. The endpoint
  // comes first: the kubelet connects to it as soon as it has found the other.
  grpc::ServerBuilder builder;
  RETURN_IF_ERROR(AddSocket(endpoint, &builder));
  RETURN_IF_ERROR(AddSocket(plugin->registration_->path(), &builder));
  for (const auto& service : plugin->services_)
    builder.RegisterService(service.get());
  builder.RegisterService(plugin->registration_.get());
  plugin->server_ = builder.BuildAndStart();
  if (plugin->server_ == nullptr)
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", Printable(endpoint), " or ",
                     Printable(plugin->registration_->path())));
  return plugin;
}

absl::Status KubeletPlugin::registration() const {
  return registration_->outcome();
}

}  // namespace drawbridge

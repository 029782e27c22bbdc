#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_KUBELET_PLUGIN_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_KUBELET_PLUGIN_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/impl/service_type.h"

namespace drawbridge {

// The agent's two folders below the kubelet's root. It must see them at the
// same paths as the kubelet does.
std::string RegistrationDirectory(const std::string& kubelet_root);
std::string PluginDirectory(const std::string& kubelet_root);

// One driver's two sockets: the one that serves the kubelet, and the one by
// which the kubelet finds it, also after each of its restarts.
class KubeletPlugin {
 public:
  static absl::StatusOr<std::unique_ptr<KubeletPlugin>> Start(
      const std::string& kubelet_root, const std::string& driver,
      std::vector<std::unique_ptr<grpc::Service>> services);
  ~KubeletPlugin();

  // OK once the kubelet has accepted the driver.
  absl::Status registration() const;

 private:
  class Registration;

  KubeletPlugin();

  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<Registration> registration_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_KUBELET_PLUGIN_H_

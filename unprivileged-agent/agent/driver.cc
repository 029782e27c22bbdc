#include "unprivileged-agent/agent/driver.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/memory/memory.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "grpcpp/grpcpp.h"
#include "proto/device.pb.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kubelet/dra_service.h"
#include "unprivileged-agent/kubelet/kubelet_plugin.h"

namespace drawbridge {

Driver::Driver(std::unique_ptr<DeviceFamily> family,
               const AgentContext& context)
    : family_(std::move(family)),
      metrics_(context.metrics),
      publisher_(context.api, family_->driver_name(), context.node_name),
      reporter_(context.api, family_.get(), context.node_name),
      preparer_({.api = context.api,
                 .helper = context.helper,
                 .family = family_.get(),
                 .names = &names_,
                 .reporter = &reporter_},
                context.node_name) {}

absl::StatusOr<std::unique_ptr<Driver>> Driver::Start(
    std::unique_ptr<DeviceFamily> family, const AgentContext& context) {
  auto driver = absl::WrapUnique(new Driver(std::move(family), context));
  const std::string name = driver->family_->driver_name();
  RETURN_IF_ERROR(driver->names_.Open(absl::StrCat(
      PluginDirectory(context.kubelet_root), "/", name, ".names.json")));
  std::vector<std::unique_ptr<grpc::Service>> services =
      MakeDraServices(name, &driver->preparer_, context.metrics, context.stop);
  ASSIGN_OR_RETURN(
      driver->plugin_,
      KubeletPlugin::Start(context.kubelet_root, name, std::move(services)));
  return driver;
}

void Driver::OnDevices(const v1::DeviceList& list) {
  std::vector<Json> devices = DevicesToPublish(*family_, list, &names_);
  metrics_->SetDeviceCount(family_->driver_name(), devices.size());
  publisher_.SetDevices(std::move(devices));
}

absl::Status Driver::Readiness() const {
  absl::Status status = plugin_->registration();
  if (!publisher_.is_current())
    status.Update(absl::UnavailableError("its slices are not up to date"));
  return WithContext(status, family_->driver_name());
}

void Driver::UpdateMetrics() const {
  for (const std::string& field : publisher_.dropped_fields())
    metrics_->SetDroppedField(family_->driver_name(), field);
}

}  // namespace drawbridge

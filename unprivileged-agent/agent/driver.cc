#include "unprivileged-agent/agent/driver.h"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/memory/memory.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "glog/logging.h"
#include "grpcpp/grpcpp.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "rules/grant_status.h"
#include "unprivileged-agent/agent/served_families.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/device_metadata.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kubelet/dra_service.h"
#include "unprivileged-agent/kubelet/health_board.h"
#include "unprivileged-agent/kubelet/kubelet_plugin.h"
#include "unprivileged-agent/net/host_annotations.h"
#include "unprivileged-agent/net/quota_choice.h"
#include "unprivileged-agent/net/quota_keeper.h"
#include "unprivileged-agent/net/unnamed_children.h"
#include "unprivileged-agent/slices/gate_probe.h"
#include "unprivileged-agent/slices/slice_publisher.h"

namespace drawbridge {

Driver::Driver(ServedFamily served, const AgentContext& context)
    : context_(context),
      family_(std::move(served.family)),
      refiner_(std::move(served.refiner)),
      numa_(context.config->topology(), Sysfs()),
      probe_(context.api,
             {.driver = family_->driver_name(), .node_name = context.node_name},
             context.stop),
      publisher_(context.api, family_->driver_name(), context.node_name,
                 std::bind_front(&Driver::AskForGatesAgain, this)),
      reporter_(context.api, family_.get(), context.node_name),
      preparer_({.api = context.api,
                 .helper = context.helper,
                 .family = family_.get(),
                 .names = &names_,
                 .pods = context.pods,
                 .reporter = &reporter_,
                 .refiner = refiner_.get(),
                 .locks = context.locks,
                 .published = context.config->omit_metadata_files()
                                  ? PublishedDevice()
                                  : std::bind_front(&SlicePublisher::FindDevice,
                                                    &publisher_)},
                context.node_name),
      updater_(family_->id(), context.pods, &preparer_),
      health_(context.node_name) {
  family_->UseFieldsIf(std::bind_front(&GateProbe::Keeps, &probe_));
  if (served.has_quotas)
    quota_.emplace(
        QuotaKeeper::Parts{context.api, context.pods, &names_,
                           [this](const v1::NetDeviceList& offered,
                                  const QuotaChoice::Outcome& outcome) {
                             v1::Inventory inventory;
                             *inventory.mutable_net() = offered;
                             Publish(inventory,
                                     HostAnnotations(offered, outcome));
                           }},
        family_->driver_name(), context.node_name);
}

absl::StatusOr<std::unique_ptr<Driver>> Driver::Start(
    ServedFamily served, const AgentContext& context) {
  auto driver = absl::WrapUnique(new Driver(std::move(served), context));
  const std::string name = driver->family_->driver_name();
  RETURN_IF_ERROR(driver->names_.Open(absl::StrCat(
      PluginDirectory(context.kubelet_root), "/", name, kNamesSuffix)));
  std::vector<std::unique_ptr<grpc::Service>> services =
      driver->health_.MakeServices(context.stop);
  services.push_back(
      MakeDraService(name, &driver->preparer_, context.metrics, context.stop));
  ASSIGN_OR_RETURN(
      driver->plugin_,
      KubeletPlugin::Start(context.kubelet_root, name, std::move(services)));
  return driver;
}

void Driver::OnDevices(const v1::Inventory& list) {
  absl::MutexLock lock(&offering_);
  Take(list);
}

void Driver::AskForGatesAgain() {
  absl::MutexLock lock(&offering_);
  if (!probe_.Forget()) return;
  // A helper that is away sends its list when it is back.
  if (const absl::StatusOr<v1::Inventory> list = context_.helper->ListDevices();
      list.ok())
    Take(*list);
}

void Driver::Take(const v1::Inventory& list) {
  if (quota_) {
    quota_->OnDevices(list.net());
  } else {
    Publish(list, {});
  }
}

void Driver::Prepare(const ObjectRef& claim) {
  LogIfError(preparer_.Prepare(claim, context_.stop).status(),
             "prepare the claim " + claim.name + " again");
}

void Driver::Publish(const v1::Inventory& list,
                     std::map<std::string, std::string> annotations) {
  if (!family_->is_ready()) return;
  std::vector<Offer> offers = NamedOffers(*family_, list, &names_, numa_);
  // It fails if the helper has gone, which will then send another list.
  if (!WithholdUnnamedChildren(list.net(), names_, *context_.helper, &offers)
           .ok())
    return;
  const std::string why = family_->WhyNoOffers(list);
  LOG_IF(WARNING, std::exchange(why_no_offers_, why) != why && !why.empty())
      << family_->driver_name() << " offers nothing: " << why;
  context_.metrics->SetDeviceCount(family_->driver_name(), offers.size());
  if (!why.empty()) annotations[kNoDevicesAnnotation] = Printable(why);
  publisher_.SetDevices(SliceDevices(offers, family_->driver_name()),
                        std::move(annotations));
  health_.Set(offers);
  if (!binder_ && std::ranges::any_of(offers, [](const Offer& offer) {
        return offer.fields.contains("bindingConditions");
      }))
    binder_.emplace(context_.api, &preparer_, family_->driver_name(),
                    context_.node_name, context_.stop);
}

void Driver::OnGrants(const v1::GrantList& list) {
  reporter_.OnGrants(list);
  updater_.OnGrants(list);
  if (refiner_ != nullptr) refiner_->OnGrants();
  HealthBoard::Troubles troubles;
  std::set<std::string> in_use;
  for (const v1::GrantStatus& grant : list.grants()) {
    if (grant.key().family() != family_->id()) continue;
    const Allocation allocation =
        FromGrantNote(grant.note()).value_or(Allocation());
    for (const AllocatedDevice& device : allocation.devices) {
      if (device.pool == context_.node_name && !device.admin_access)
        in_use.insert(device.name);
    }
    if (grant.state() != v1::GrantStatus::ATTACHED) continue;
    for (int i = 0; i < grant.attachments_size() &&
                    std::cmp_less(i, allocation.devices.size());
         ++i) {
      // One claim's trouble is not that of a device that many have.
      if (allocation.devices[i].share_id.empty())
        troubles[{allocation.devices[i].pool, allocation.devices[i].name}] =
            IsLost(grant, i) ? grant.error()
                             : family_->Trouble(grant.attachments(i));
    }
  }
  health_.SetInUse(std::move(troubles));
  context_.metrics->SetDevicesInUse(family_->driver_name(), in_use.size());
}

absl::Status Driver::Readiness() const {
  absl::Status status = plugin_->registration();
  if (!publisher_.is_current())
    status.Update(absl::UnavailableError("its slices are not up to date"));
  return WithContext(status, family_->driver_name());
}

void Driver::UpdateMetrics() const {
  for (const auto& [field, is_dropped] : publisher_.dropped_fields())
    context_.metrics->SetDroppedField(family_->driver_name(), field,
                                      is_dropped);
  if (refiner_ != nullptr) refiner_->UpdateMetrics(context_.metrics);
}

}  // namespace drawbridge

#include "unprivileged-agent/agent/retired_drivers.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "glog/logging.h"
#include "grpcpp/grpcpp.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/agent/driver.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_handler.h"
#include "unprivileged-agent/claims/claim_reporter.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kube/objects.h"
#include "unprivileged-agent/kubelet/dra_service.h"
#include "unprivileged-agent/kubelet/kubelet_plugin.h"
#include "unprivileged-agent/net/address_book.h"
#include "unprivileged-agent/net/address_leases.h"
#include "unprivileged-agent/net/net_family.h"

namespace drawbridge {
namespace {

// The family of a name is not recorded, and counts for nothing here.
std::unique_ptr<DeviceFamily> FamilyNamed(const std::string& driver) {
  v1::NetConfig config;
  config.set_driver_name(driver);
  return std::make_unique<NetFamily>(config, Sysfs());
}

class RetiredDriver final : public ClaimHandler {
 public:
  RetiredDriver(const AgentContext& context, const std::string& name)
      : context_(context),
        family_(FamilyNamed(name)),
        reporter_(context.api, family_.get(), context.node_name) {}

  absl::Status Start() {
    const std::string name = family_->driver_name();
    std::vector<std::unique_ptr<grpc::Service>> services;
    services.push_back(
        MakeDraService(name, this, context_.metrics, context_.stop));
    ASSIGN_OR_RETURN(plugin_, KubeletPlugin::Start(context_.kubelet_root, name,
                                                   std::move(services)));
    LOG(INFO) << "serving " << name
              << ", which is switched off, until its pods have ended";
    return absl::OkStatus();
  }

  absl::StatusOr<dra::PrepareResult> Prepare(
      const ObjectRef& claim, const std::stop_token& /*stop*/) override {
    absl::Status refusal = absl::NotFoundError(absl::StrCat(
        "the driver ", family_->driver_name(),
        " has been switched off on this node", kUnavailableAdvice));
    ASSIGN_OR_RETURN(const Json object, context_.api->Get(ClaimPath(claim)));
    ASSIGN_OR_RETURN(const Allocation allocation,
                     ReadAllocation(object, claim, family_->driver_name()));
    reporter_.OnPrepareFailed(allocation, refusal, /*is_unavailable=*/true);
    return refusal;
  }

  // The kubelet unprepares a claim with all its drivers at once.
  absl::Status Unprepare(const ObjectRef& claim,
                         const std::stop_token& /*stop*/) override {
    v1::GrantKey key;
    key.set_claim_uid(claim.uid);
    for (int family = v1::FAMILY_NET; family <= v1::Family_MAX; ++family) {
      key.set_family(static_cast<v1::Family>(family));
      RETURN_IF_ERROR(context_.helper->Revoke(key));
    }
    AddressLeases leases(context_.api, context_.name_space);
    LogIfError(
        AddressBook(context_.api, &leases, context_.node_name).Free(claim.uid),
        "free the claim's addresses");
    return absl::OkStatus();
  }

 private:
  const AgentContext& context_;
  const std::unique_ptr<DeviceFamily> family_;
  ClaimReporter reporter_;
  std::unique_ptr<KubeletPlugin> plugin_;
};

// Another driver may now have the name, and only the label tells.
absl::Status DeleteSlices(const AgentContext& context,
                          const std::string& driver) {
  ASSIGN_OR_RETURN(
      const ObjectList slices,
      context.api->List({kSlicesPath,
                         absl::StrCat("spec.driver=", driver,
                                      ",spec.nodeName=", context.node_name),
                         kManagedLabel}));
  for (const Json& slice : slices.items)
    RETURN_IF_ERROR(context.api->Delete(
        absl::StrCat(kSlicesPath, "/",
                     UrlEscape(TextAt(slice, "metadata.name"))),
        slice));
  return absl::OkStatus();
}

// By driver: the uids of the pods for which the kubelet will ask us to
// unprepare.
using Debts = std::map<std::string, std::set<std::string>>;

absl::StatusOr<Debts> FindDebts(const AgentContext& context,
                                const std::set<std::string>& retired) {
  const std::optional<std::multimap<std::string, ObjectRef>> claims =
      context.pods->Claims();
  if (!claims)
    return absl::UnavailableError("the node's pods are not known yet");
  ASSIGN_OR_RETURN(const v1::GrantList grants, context.helper->ListGrants());
  Debts debts;
  for (const auto& [pod_uid, name] : *claims) {
    const absl::StatusOr<Json> claim = context.api->Get(ClaimPath(name));
    if (absl::IsNotFound(claim.status())) continue;
    RETURN_IF_ERROR(claim.status());
    const bool is_granted =
        std::ranges::any_of(grants.grants(), [&](const v1::GrantStatus& grant) {
          return grant.key().claim_uid() == TextAt(*claim, "metadata.uid");
        });
    const bool has_failed = std::ranges::any_of(
        ListAt(*claim, "status.devices"), [](const Json& device) {
          return TextAt(ConditionOf(device, "Ready"), "reason") ==
                 "PrepareFailed";
        });
    for (const Json& result :
         ListAt(*claim, "status.allocation.devices.results")) {
      // No other driver has a name in our domain.
      const std::string driver = TextAt(result, "driver");
      if (retired.contains(driver) &&
          (is_granted || has_failed || driver.ends_with(".drawbridge.dra")))
        debts[driver].insert(pod_uid);
    }
  }
  return debts;
}

}  // namespace

void ServeRetiredDrivers(const AgentContext& context,
                         const std::set<std::string>& current) {
  std::set<std::string> retired;
  for (const std::string& file :
       ListDirectory(PluginDirectory(context.kubelet_root))) {
    if (absl::string_view name = file;
        absl::ConsumeSuffix(&name, kNamesSuffix) &&
        !current.contains(std::string(name)))
      retired.emplace(name);
  }
  if (retired.empty()) return;
  for (const std::string& driver : retired)
    LogIfError(DeleteSlices(context, driver), "delete the slices of " + driver);

  absl::StatusOr<Debts> debts;
  for (Backoff backoff(absl::Milliseconds(100), absl::Seconds(5));
       !(debts = FindDebts(context, retired)).ok();) {
    if (!SleepUnlessStopped(backoff.Next(), context.stop)) return;
  }
  std::map<std::string, RetiredDriver> drivers;
  for (const auto& [name, pods] : *debts)
    LogIfError(drivers.try_emplace(name, context, name).first->second.Start(),
               "serve " + name);
  for (uint64_t seen = 0; !drivers.empty() &&
                          context.pods->changes()->Wait(
                              &seen, absl::InfiniteDuration(), context.stop);) {
    std::erase_if(drivers, [&](const auto& entry) {
      return std::ranges::none_of(
          debts->at(entry.first),
          [&](const std::string& uid) { return context.pods->IsAlive(uid); });
    });
  }
}

}  // namespace drawbridge

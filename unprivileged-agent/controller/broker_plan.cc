#include "unprivileged-agent/controller/broker_plan.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "unprivileged-agent/controller/object_sync.h"
#include "unprivileged-agent/dev/report.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr char kTemplateLabel[] = "drawbridge.dra/broker-template";
// "device" or "configuration".
constexpr char kRoleLabel[] = "drawbridge.dra/broker-for";
constexpr char kDeviceLabel[] = "drawbridge.dra/device-uid";
// The name of the pod's entry for its claim.
constexpr char kClaimName[] = "device";

// Every regular container gets the device, unless the author has said which do.
void AddClaim(const std::string& template_name, Json* pod) {
  (*pod)["resourceClaims"].push_back(
      {{"name", kClaimName}, {"resourceClaimTemplateName", template_name}});
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : ListAt(*pod, list)) {
      if (std::ranges::count(
              ListAt(container, "resources.claims"), kClaimName,
              [](const Json& claim) { return TextAt(claim, "name"); }) > 0)
        return;
    }
  }
  for (Json& container : (*pod)["containers"])
    container["resources"]["claims"].push_back({{"name", kClaimName}});
}

class Planner {
 public:
  explicit Planner(const Json& broker_template) : template_(broker_template) {}

  Json New(const std::string& api_version, const std::string& kind,
           const std::string& name, const Json& labels, Json spec) const {
    Json object = NewObject(api_version, kind, name, template_);
    object["metadata"]["labels"] = labels;
    object["spec"] = std::move(spec);
    return object;
  }

  void AddWorkload(const std::string& field, const std::string& name,
                   const Json& labels, bool claims, BrokerPlan* plan) const {
    const Json& broker = JsonAt(template_, "spec." + field);
    if (broker.is_null()) return;
    const bool is_job = broker.contains("job");
    Json spec = JsonAt(broker, is_job ? "job" : "deployment");
    spec["template"]["metadata"]["labels"].update(labels);
    if (claims) AddClaim(name, &spec["template"]["spec"]);
    if (is_job) {
      // A Job that is removed would be made, and run, again.
      spec.erase("ttlSecondsAfterFinished");
      plan->jobs.push_back(New("batch/v1", "Job", name, labels, spec));
      return;
    }
    spec["selector"] = {{"matchLabels", labels}};
    // A new pod cannot start while the old one has the device.
    spec.emplace("strategy", Json{{"type", "Recreate"}});
    plan->deployments.push_back(
        New("apps/v1", "Deployment", name, labels, spec));
  }

  void AddService(const std::string& field, const std::string& name,
                  const Json& labels, BrokerPlan* plan) const {
    Json spec = JsonAt(template_, "spec." + field);
    if (spec.is_null()) return;
    spec["selector"] = labels;
    plan->services.push_back(New("v1", "Service", name, labels, spec));
  }

 private:
  const Json& template_;
};

BrokerPlan Plan(const Json& broker_template, const std::string& driver,
                const std::map<std::string, ClusterDevice>& devices) {
  const std::string name = TextAt(broker_template, "metadata.name");
  const std::string configuration =
      TextAt(broker_template, "spec.configuration");
  const Planner planner(broker_template);
  BrokerPlan plan;
  for (const auto& [uid, device] : devices) {
    if (std::ranges::count(device.instance.configurations, configuration) == 0)
      continue;
    ++plan.devices;
    if (JsonAt(broker_template, "spec.deviceBroker").is_null()) continue;
    const std::string own_name = absl::StrCat(name, "-", uid);
    const Json labels = {
        {kTemplateLabel, name}, {kRoleLabel, "device"}, {kDeviceLabel, uid}};
    Json claim;
    Json& request = claim["spec"]["devices"]["requests"][0] = {
        {"name", kClaimName},
        {"exactly", {{"deviceClassName", configuration}}}};
    request["exactly"]["selectors"][0]["cel"]["expression"] = absl::StrCat(
        "device.attributes[\"", driver, "\"].uid == \"", uid, "\"");
    plan.claim_templates.push_back(planner.New("resource.k8s.io/v1",
                                               "ResourceClaimTemplate",
                                               own_name, labels, claim));
    planner.AddWorkload("deviceBroker", own_name, labels, /*claims=*/true,
                        &plan);
    planner.AddService("deviceService", own_name, labels, &plan);
  }
  if (plan.devices == 0) return plan;
  planner.AddWorkload("configurationBroker", name,
                      {{kTemplateLabel, name}, {kRoleLabel, "configuration"}},
                      /*claims=*/false, &plan);
  planner.AddService("configurationService", name,
                     {{kTemplateLabel, name}, {kRoleLabel, "device"}}, &plan);
  return plan;
}

}  // namespace

absl::StatusOr<BrokerPlan> PlanBrokers(
    const Json& broker_template, const std::string& driver,
    const std::map<std::string, ClusterDevice>& devices) {
  // The schema leaves the workloads open, so any part can have the wrong type.
  try {
    return Plan(broker_template, driver, devices);
  } catch (const Json::exception& error) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a broker's pod template has the wrong shape: ", error.what()));
  }
}

}  // namespace drawbridge

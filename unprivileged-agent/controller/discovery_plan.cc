#include "unprivileged-agent/controller/discovery_plan.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "unprivileged-agent/controller/object_sync.h"
#include "unprivileged-agent/dev/instance.h"
#include "unprivileged-agent/dev/report.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// Of the names and the problems in a status, each.
constexpr size_t kMaxListed = 50;

}  // namespace

Json ClassOfConfiguration(const Json& configuration,
                          const std::string& driver) {
  const std::string name = TextAt(configuration, "metadata.name");
  Json device_class =
      NewObject("resource.k8s.io/v1", "DeviceClass", name, configuration);
  device_class["spec"]["selectors"][0]["cel"]["expression"] = absl::StrCat(
      "device.driver == \"", driver, "\" && has(device.attributes[\"", driver,
      "\"].", MembershipAttribute(name), ")");
  return device_class;
}

Json SharedSlice(const ClusterDevice& device, const std::string& driver) {
  const Instance& instance = device.instance;
  const std::string pool = SharedPoolName(instance.uid);
  const std::string name = "device-" + instance.uid;
  Json slice =
      NewObject("resource.k8s.io/v1", "ResourceSlice",
                absl::StrCat("shared-", instance.uid, "-", driver), nullptr);
  slice["spec"] = {
      {"driver", driver},
      {"pool", {{"name", pool}, {"generation", 1}, {"resourceSliceCount", 1}}},
      {"devices",
       SliceDevices(InstanceOffers(instance, name, SlotsOf(instance)),
                    driver)}};
  // A selector on a node's name takes only one.
  slice["spec"]["nodeSelector"]["nodeSelectorTerms"][0]["matchExpressions"][0] =
      {{"key", "kubernetes.io/hostname"},
       {"operator", "In"},
       {"values", device.hosts}};
  return slice;
}

Json ConfigurationStatus(const Json& configuration, const absl::Status& fault,
                         const std::vector<Json>& reports,
                         const std::map<std::string, ClusterDevice>& devices) {
  const std::string name = TextAt(configuration, "metadata.name");
  std::vector<std::string> found;
  std::set<std::string> hosts;
  for (const auto& [uid, device] : devices) {
    if (std::ranges::count(device.instance.configurations, name) == 0) continue;
    found.push_back(device.instance.name());
    hosts.insert(device.hosts.begin(), device.hosts.end());
  }
  std::vector<std::string> errors;
  std::vector<std::string> notes;
  // A handler may well run on only some of the nodes.
  size_t nodes_asked = 0;
  size_t nodes_without_handler = 0;
  for (const Json& report : reports) {
    const Json& outcome = JsonAt(report, "spec.configurations." + name);
    if (TextAt(outcome, "version") != VersionOf(configuration)) continue;
    ++nodes_asked;
    nodes_without_handler += JsonAt(outcome, "lacksHandler") == true;
    auto at_node = [&](const Json& text) {
      return Printable(absl::StrCat(TextAt(report, "metadata.name"), ": ",
                                    TextAt(text, "")))
          .substr(0, 1024);
    };
    if (!TextAt(outcome, "error").empty())
      errors.push_back(at_node(outcome["error"]));
    for (const Json& note : ListAt(outcome, "notes"))
      notes.push_back(at_node(note));
  }
  Json status = {{"devices", found.size()},
                 {"nodes", hosts.size()},
                 {"conditions", ReadyConditions("Discovering", "")}};
  if (nodes_asked > 0 && nodes_without_handler == nodes_asked)
    status["conditions"] = ReadyConditions(
        "NoHandler",
        "no node has a handler named " +
            Quoted(TextAt(configuration, "spec.discoveryHandlerName")));
  if (!errors.empty())
    status["conditions"] = ReadyConditions("DiscoveryFailed", errors.front());
  if (!fault.ok())
    status["conditions"] =
        ReadyConditions("Invalid", std::string(fault.message()));
  errors.insert(errors.end(), notes.begin(), notes.end());
  for (std::vector<std::string>* list : {&found, &errors})
    list->resize(std::min(list->size(), kMaxListed));
  status.update({{"found", found}, {"problems", errors}});
  return status;
}

}  // namespace drawbridge

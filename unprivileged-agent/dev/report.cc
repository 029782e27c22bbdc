#include "unprivileged-agent/dev/report.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/instance.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr size_t kMaxNotes = 5;

bool IsUid(const std::string& text) {
  return text.size() == 10 && IsDnsLabel(text);
}

}  // namespace

std::string VersionOf(const Json& configuration) {
  return absl::StrCat(TextAt(configuration, "metadata.uid"), "/",
                      NumberAt(configuration, "metadata.generation"));
}

Json ReportedOutcome(const Json& configuration, const Finding& finding) {
  std::vector<std::string> notes = finding.notes;
  if (notes.size() > kMaxNotes) {
    notes.resize(kMaxNotes);
    notes.push_back(
        absl::StrCat("and ", finding.notes.size() - kMaxNotes, " more"));
  }
  return {{"version", VersionOf(configuration)},
          {"error", std::string(finding.error.message())},
          {"lacksHandler", finding.lacks_handler},
          {"notes", notes}};
}

Json ReportSpec(const Json& node, const Json& outcomes,
                const std::vector<Instance>& instances) {
  Json devices = Json::array();
  for (const Instance& instance : instances) {
    Json& device =
        devices.emplace_back(Json{{"uid", instance.uid},
                                  {"configurations", instance.configurations},
                                  {"shared", instance.is_shared}});
    // The controller publishes only these, and no attribute is longer.
    for (const auto& [name, value] : instance.properties) {
      if (instance.is_shared && device["properties"].size() < kMaxAttributes)
        device["properties"][Printable(name).substr(0, kMaxAttributeSize)] =
            Printable(value).substr(0, kMaxAttributeSize);
    }
  }
  return {{"hostname",
           TextOfKey(node, "metadata.labels", "kubernetes.io/hostname")},
          {"configurations", outcomes},
          {"devices", devices}};
}

void KeepReported(const std::string& configuration, const Json& stored,
                  Json* spec) {
  Json& devices = (*spec)["devices"];
  for (const Json& device : ListAt(stored, "spec.devices")) {
    if (std::ranges::count(ListAt(device, "configurations"),
                           Json(configuration)) > 0 &&
        std::ranges::count(devices, device) == 0)
      devices.push_back(device);
  }
}

std::map<std::string, ClusterDevice> ClusterDevices(
    const std::vector<Configuration>& configurations,
    const std::vector<Json>& reports) {
  std::map<std::string, ClusterDevice> devices;
  for (const Configuration& configuration : configurations) {
    for (const Json& report : reports) {
      for (const Json& entry : ListAt(report, "spec.devices")) {
        const std::string uid = TextAt(entry, "uid");
        if (!IsUid(uid) || std::ranges::count(ListAt(entry, "configurations"),
                                              Json(configuration.name)) == 0)
          continue;
        auto& [instance, hosts] = devices[uid];
        if (instance.configurations.empty()) {
          instance = {.handler = configuration.handler,
                      .hash = uid.substr(0, 6),
                      .uid = uid,
                      .is_shared = JsonAt(entry, "shared") == true};
          instance.grant.set_capacity(configuration.capacity);
        }
        if (std::ranges::count(instance.configurations, configuration.name) ==
            0)
          instance.configurations.push_back(configuration.name);
        instance.grant.set_capacity(
            std::min(instance.grant.capacity(), configuration.capacity));
        for (const auto& property : JsonAt(entry, "properties").items())
          instance.properties.emplace(property.key(),
                                      TextAt(property.value(), ""));
        hosts.insert(TextAt(report, "spec.hostname"));
      }
    }
  }
  return devices;
}

}  // namespace drawbridge

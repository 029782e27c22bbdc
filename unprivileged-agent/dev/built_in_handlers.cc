#include "unprivileged-agent/dev/built_in_handlers.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/udev_device.h"
#include "unprivileged-agent/dev/udev_rule.h"

namespace drawbridge {
namespace {

void AddNode(const std::string& path, const Configuration& configuration,
             FoundDevice* device) {
  v1::DevGrant::Node* node = device->access.add_nodes();
  node->set_path(path);
  node->set_permissions(configuration.permissions);
}

// The device or its nearest ancestor that has the attribute.
std::optional<UdevDevice> NearestWith(const std::string& attribute,
                                      const UdevDevice& device) {
  std::optional<UdevDevice> one = device;
  while (one && !one->Attribute(attribute)) one = one->Parent();
  return one;
}

std::string TextOf(const std::optional<UdevDevice>& device,
                   const std::string& attribute) {
  return device ? Printable(absl::StripAsciiWhitespace(
                      device->Attribute(attribute).value_or("")))
                : "";
}

FoundDevice Describe(const UdevDevice& device) {
  FoundDevice found{.id = device.devpath(),
                    .properties = {{"UDEV_DEVPATH", device.devpath()},
                                   {"UDEV_SUBSYSTEM", device.Subsystem()}}};
  for (absl::string_view part : absl::StrSplit(device.devpath(), '/')) {
    if (IsPciAddress(part)) found.pci_address = std::string(part);
  }
  // A hub further up has a serial number too, which is not this device's.
  const std::optional<UdevDevice> usb = NearestWith("idVendor", device);
  const std::optional<UdevDevice> other =
      usb ? std::nullopt : NearestWith("vendor", device);
  const std::string vendor(absl::StripPrefix(
      usb ? TextOf(usb, "idVendor") : TextOf(other, "vendor"), "0x"));
  const std::string product(absl::StripPrefix(
      usb ? TextOf(usb, "idProduct") : TextOf(other, "device"), "0x"));
  const std::string serial = TextOf(usb ? usb : device, "serial");
  found.properties.insert({{"UDEV_VENDOR_ID", vendor},
                           {"UDEV_PRODUCT_ID", product},
                           {"UDEV_SERIAL", serial}});
  std::erase_if(found.properties,
                [](const auto& entry) { return entry.second.empty(); });
  // The last three tell apart the ports and streams of one adapter or camera.
  if (!serial.empty())
    found.id = absl::StrCat(
        vendor, ":", product, ":", serial, ":", device.Subsystem(), ":",
        TextOf(NearestWith("bInterfaceNumber", device), "bInterfaceNumber"),
        ":", TextOf(NearestWith("port_number", device), "port_number"), ":",
        TextOf(device, "index"));
  return found;
}

// By their paths. One without a node stands for its nearest ancestor with one.
std::map<std::string, UdevDevice> Matches(const Configuration& configuration,
                                          const std::string& root) {
  std::map<std::string, UdevDevice> matches;
  for (const UdevDevice& device : UdevDevice::All(root)) {
    for (const UdevRule& rule : configuration.udev_rules) {
      if (!RuleMatches(rule, device)) continue;
      std::optional<UdevDevice> with_node = device;
      while (with_node && with_node->NodePath().empty())
        with_node = with_node->Parent();
      const UdevDevice offered = with_node.value_or(device);
      if (!RuleExcludes(rule, offered))
        matches.emplace(offered.devpath(), offered);
    }
  }
  return matches;
}

absl::Status CheckCanEvaluate(const Configuration& configuration,
                              const std::string& root) {
  for (size_t i = 0; i < configuration.udev_rules.size(); ++i) {
    const UdevRule& rule = configuration.udev_rules[i];
    if (auto term = std::ranges::find_if(rule, &UdevTerm::NeedsDatabase);
        term != rule.end() && !UdevDevice::HasDatabase(root))
      return absl::FailedPreconditionError(
          absl::StrCat(ItemPath("spec.discoveryDetails.udevRules", i),
                       ": column ", term->column,
                       ": this needs udev's database, and the node has no "
                       "/run/udev/data; match with ATTRS"));
  }
  return absl::OkStatus();
}

}  // namespace

Finding FindByUdevRules(const Configuration& configuration,
                        const std::string& root) {
  Finding finding{.error = CheckCanEvaluate(configuration, root)};
  if (!finding.error.ok()) return finding;
  std::map<std::string, FoundDevice> by_path;
  for (const auto& [path, device] : Matches(configuration, root)) {
    auto group =
        std::ranges::find_if(by_path, [&, &own = path](const auto& entry) {
          return configuration.groups_recursively &&
                 own.starts_with(entry.first + "/");
        });
    FoundDevice& found = group != by_path.end()
                             ? group->second
                             : by_path[path] = Describe(device);
    if (device.NodePath().empty()) continue;
    found.properties[configuration.groups_recursively
                         ? absl::StrCat("UDEV_DEVNODE_",
                                        found.access.nodes_size())
                         : "UDEV_DEVNODE"] = device.NodePath();
    AddNode(device.NodePath(), configuration, &found);
  }
  std::map<std::string, int> counts;
  for (const auto& [path, found] : by_path) ++counts[found.id];
  for (auto& [path, found] : by_path) {
    // Cheap adapters all have one serial number.
    if (counts[found.id] > 1) found.id = path;
    finding.devices.push_back(std::move(found));
  }
  return finding;
}

Finding FindByPaths(const Configuration& configuration,
                    const NodesByPath& nodes) {
  Finding finding;
  std::map<std::string, std::set<std::string>> matches;
  for (const std::string& pattern : configuration.paths) {
    bool has_match = false;
    for (const auto& [path, target] : nodes) {
      for (std::filesystem::path part = path; part.has_relative_path();
           part = part.parent_path()) {
        if (fnmatch(pattern.c_str(), part.c_str(), FNM_PATHNAME) != 0) continue;
        // A folder of links, such as by-id, is no device beside their targets.
        if (part != path && path != target && part != pattern) continue;
        matches[part].insert(path);
        has_match = true;
      }
    }
    if (!has_match)
      finding.notes.push_back(Quoted(pattern) +
                              " matches no node that is there, may be opened, "
                              "and is in dev.allowedNodes");
  }
  for (const auto& [match, paths] : matches) {
    FoundDevice& found = finding.devices.emplace_back(
        FoundDevice{.id = match, .properties = {{"DEVICE_PATH", match}}});
    for (const std::string& path : paths) AddNode(path, configuration, &found);
  }
  return finding;
}

}  // namespace drawbridge

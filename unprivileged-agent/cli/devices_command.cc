#include "unprivileged-agent/cli/devices_command.h"

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/command_line.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/cli/cpu_flags.h"
#include "unprivileged-agent/cli/discovery_preview.h"
#include "unprivileged-agent/cli/machine_devices.h"
#include "unprivileged-agent/cli/output.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/gpu/gpu_family.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/net/net_attributes.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {
namespace {

struct DevicesSettings {
  std::vector<std::string> files;
  Machine machine;
  CpuFlags cpu;
  std::string format = "table";
};

std::string AttributeText(const Json& device, const std::string& name) {
  const Json& attributes = JsonAt(device, "attributes");
  if (!attributes.contains(name)) return "";
  const Json& value = attributes[name].front();
  return value.is_string() ? value.get<std::string>() : DumpJson(value);
}

// Columns that no device has are left out.
std::string OfferedTable(const std::string& driver,
                         const std::vector<Json>& devices) {
  if (devices.empty()) return driver + " would publish no devices.\n";
  const std::vector<std::pair<std::string, std::string>> columns = {
      {"LINK", "ifName"},
      {"RDMA", "rdmaDevice"},
      {"ORIGIN", "origin"},
      {"TYPE", "type"},
      {"STATE", "state"},
      {"MTU", "mtu"},
      {"LAYER", "linkLayer"},
      {"PORT", "portState"},
      {"GBPS", "rateGbps"},
      {"VENDOR", "vendor"},
      {"MODEL", "model"},
      {"DRIVER", "kernelDriver"},
      {"CPU", "cpuID"},
      {"CPUS", "numCPUs"},
      {"CPUSET", "cpuset"},
      {"CORE", "coreID"},
      {"KIND", "coreType"},
      {"L3", "cacheL3ID"},
      {"SOCKET", "socketID"},
      {"NUMA", "numaNode"},
      {"NUMA", "numaNodeID"},
      {"IPV4", "ipv4"},
      {"CONFIGURATION", "configuration"},
      {"NODE", "UDEV_DEVNODE"},
      {"FIRST NODE", "UDEV_DEVNODE_0"},
      {"PATH", "DEVICE_PATH"},
      {"VENDOR", "UDEV_VENDOR_ID"},
      {"PRODUCT", "UDEV_PRODUCT_ID"},
      {"SERIAL", "UDEV_SERIAL"}};
  std::vector<TableRow> rows = {{"DEVICE"}};
  for (const Json& device : devices) rows.push_back({TextAt(device, "name")});
  for (const auto& [heading, attribute] : columns) {
    const std::string name = absl::StrCat(driver, "/", attribute);
    if (std::ranges::all_of(devices, [&](const Json& device) {
          return AttributeText(device, name).empty();
        }))
      continue;
    rows[0].push_back(heading);
    for (size_t i = 0; i < devices.size(); ++i)
      rows[i + 1].push_back(AttributeText(devices[i], name));
  }
  return absl::StrCat(driver, " would publish:\n", FormatTable(rows));
}

std::string WithheldTable(const v1::Inventory& list) {
  std::vector<TableRow> rows = {{"DEVICE", "PART", "WHY"}};
  for (const v1::NetDevice& device : list.net().devices()) {
    auto add = [&](const std::string& part, const std::string& own_reason) {
      const std::string& why =
          own_reason.empty() ? device.withheld() : own_reason;
      if (!why.empty()) rows.push_back({NetDeviceName(device), part, why});
    };
    if (device.has_link())
      add(device.link().name(),
          device.has_children() ? "" : device.why_link_cannot_move());
    if (device.has_rdma()) add(device.rdma().name(), device.rdma().unusable());
  }
  for (const v1::Gpu& gpu : list.gpus()) {
    if (!gpu.withheld().empty())
      rows.push_back({GpuDeviceName(gpu), gpu.nodes(0), gpu.withheld()});
  }
  return rows.size() == 1 ? "" : "\nNot offered:\n" + FormatTable(rows);
}

absl::Status PrintDevices(const DevicesSettings& settings) {
  ASSIGN_OR_RETURN(
      const PreviewFiles files,
      ReadPreviewFiles(settings.files, settings.machine.node_name));
  ASSIGN_OR_RETURN(v1::NodeConfig config,
                   files.config
                       ? *files.config
                       : LoadNodeConfig("", settings.machine.node_name));
  settings.cpu.ApplyTo(config.mutable_cpu());
  ASSIGN_OR_RETURN(const v1::Inventory list,
                   DiscoverDevices(settings.machine, config));
  const NumaRules numa(config.topology(), Sysfs(settings.machine.sysroot));
  std::vector<std::string> tables;
  Json slices = Json::array();
  for (const std::unique_ptr<DeviceFamily>& family :
       EnabledFamilies(config, settings.machine.sysroot)) {
    DeviceNames names;
    std::vector<Offer> offers = NamedOffers(*family, list, &names, numa);
    if (!family->is_in_inventory()) {
      if (files.configurations.empty()) continue;
      ASSIGN_OR_RETURN(
          offers,
          PreviewDiscovery(files.configurations, config.dev(),
                           files.config.has_value(), settings.machine.sysroot,
                           settings.machine.node_name));
      numa.Apply(/*are_cpus=*/false, &offers);
      names.Assign(&offers);
    }
    const std::vector<Json> devices =
        SliceDevices(offers, family->driver_name());
    const std::string why = family->WhyNoOffers(list);
    tables.push_back(
        why.empty() ? OfferedTable(family->driver_name(), devices)
                    : absl::StrCat(family->driver_name(),
                                   " would publish no devices: ", why, ".\n"));
    if (!why.empty() && settings.format != "table")
      std::cerr << "Note: " << tables.back();
    for (Json& slice : PlanSlices({.driver = family->driver_name(),
                                   .node_name = settings.machine.node_name},
                                  devices, {}, 0)
                           .to_write)
      slices.push_back(std::move(slice));
  }
  if (settings.format == "table") {
    std::cout << absl::StrJoin(tables, "\n") << WithheldTable(list);
  } else {
    std::cout << FormatDocument(
        {{"apiVersion", "v1"}, {"kind", "List"}, {"items", slices}},
        settings.format);
  }
  return absl::OkStatus();
}

}  // namespace

int DevicesCommand(int argc, char** argv) {
  DevicesSettings settings;
  CommandLine command{
      .program = "drawbridge devices",
      .usage = "[FLAG...]",
      .summary =
          "Shows what this machine would publish as a node, and what it would "
          "keep back.\nNeeds no cluster and no root. JSON and YAML are a List "
          "of ResourceSlices.",
      .flags = {
          {"file", "CONFIG",
           "A node configuration to apply, or DiscoveryConfigurations to "
           "preview.",
           &settings.files, 'f'},
          {"config", "FILE", "The same as --file.", &settings.files},
          OutputFlag(&settings.format),
          {"node-name", "NAME",
           "The node's name, for its pool and its overrides.",
           &settings.machine.node_name},
          {"cpu-mode", "MODE",
           "individual, grouped, core, cache or numanode, in place of "
           "cpu.mode.",
           &settings.cpu.mode},
          {"cpu-group-by", "LEVEL",
           "numanode, socket or machine, in place of cpu.groupBy.",
           &settings.cpu.group_by},
          {"reserved-cpus", "LIST",
           "CPUs to keep back, such as 0-1, in place of cpu.reservedCpus.",
           &settings.cpu.reserved},
          {"allowed-cpus", "LIST",
           "The only CPUs to use, such as a batch job's, in place of "
           "cpu.allowedCpus.",
           &settings.cpu.allowed},
      }};
  for (const Flag& flag : settings.machine.Flags())
    command.flags.push_back(flag);
  ParseOrExit(command, argc, argv);
  CheckOutputFormatOrExit(command, settings.format);
  CheckCpuFlagsOrExit(command, settings.cpu);

  if (!IsDnsSubdomain(settings.machine.node_name))
    ExitWithUsageError(command, Quoted(settings.machine.node_name) +
                                    " is not a node's name; give --node-name");
  return ExitStatus(command, PrintDevices(settings));
}

}  // namespace drawbridge

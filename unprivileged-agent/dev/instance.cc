#include "unprivileged-agent/dev/instance.h"

#include <sodium/crypto_generichash_blake2b.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "proto/helper.pb.h"
#include "rules/dev_grant.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/topology.h"

namespace drawbridge {
namespace {

constexpr char kMembershipPrefix[] = "in_";

constexpr size_t kMaxDevicesOfConfiguration = 1024;
// They share the node's report with those of every other configuration.
constexpr size_t kMaxSharedPropertyBytes = size_t{128} * 1024;
// Each takes one of a device's attributes.
constexpr size_t kMaxConfigurationsOfDevice = 8;

std::string AkriHash(const std::string& text) {
  std::array<unsigned char, 3> digest = {};
  crypto_generichash_blake2b(
      digest.data(), digest.size(),
      reinterpret_cast<const unsigned char*>(text.data()), text.size(), nullptr,
      0);
  return absl::StrFormat("%02x%02x%02x", digest[0], digest[1], digest[2]);
}

// As in Akri, each property is there plain and with the hash, so that a
// container can have several devices.
void SetVariables(Instance* instance) {
  instance->grant.clear_env();
  for (const auto& [name, value] : instance->properties) {
    if (!IsAllowedVariable(name)) continue;
    instance->grant.add_env(absl::StrCat(name, "=", value));
    instance->grant.add_env(absl::StrCat(
        name, "_", absl::AsciiStrToUpper(instance->hash), "=", value));
  }
}

absl::StatusOr<Instance> MakeInstance(const Configuration& configuration,
                                      const DevLimits& limits,
                                      const std::string& node_name,
                                      const FoundDevice& found) {
  const std::string unique = found.is_shared ? found.id : found.id + node_name;
  Instance instance{.configurations = {configuration.name},
                    .handler = configuration.handler,
                    .hash = AkriHash(unique),
                    .is_shared = found.is_shared,
                    .properties = configuration.extra_properties,
                    .pci_address = found.pci_address,
                    .grant = found.access};
  instance.uid =
      instance.hash + StableHash(configuration.handler + unique).substr(0, 4);
  // A built-in handler reports the kernel's bytes, which need not be UTF-8.
  for (const auto& [name, value] : found.properties)
    instance.properties[name] =
        configuration.is_built_in() ? Printable(value) : value;
  std::set<std::string> targets;
  for (v1::DevGrant::Node& node : *instance.grant.mutable_nodes()) {
    const std::optional<std::string> target = limits.resolve(node.path());
    if (!target)
      return absl::PermissionDeniedError(
          Quoted(node.path()) +
          " is not in dev.allowedNodes, or is no node that may be opened");
    if (node.alias().empty()) node.set_alias(node.path());
    if (node.alias() == *target) node.clear_alias();
    node.set_path(*target);
    targets.insert(*target);
  }
  instance.grant.set_identity(
      configuration.is_built_in() && !targets.empty()
          ? absl::StrJoin(targets, " ")
          : Printable(absl::StrCat(configuration.handler, "/", found.id)));
  instance.grant.set_configuration(configuration.name);
  instance.grant.set_capacity(configuration.capacity);
  SetVariables(&instance);
  RETURN_IF_ERROR(CheckDevGrant(instance.grant, limits.config));
  return instance;
}

size_t SharedPropertyBytes(const Configuration& configuration,
                           const Finding& finding) {
  size_t bytes = 0;
  for (const FoundDevice& found : finding.devices) {
    if (!found.is_shared) continue;
    for (const Properties* properties :
         {&configuration.extra_properties, &found.properties}) {
      for (const auto& [name, value] : *properties)
        bytes +=
            name.size() + std::min<size_t>(value.size(), kMaxAttributeSize);
    }
  }
  return bytes;
}

absl::Status Join(Instance later, Instance* first) {
  const std::string& name = later.configurations.front();
  // Two rules, two paths or two handlers of one configuration.
  const bool is_same = first->grant.identity() == later.grant.identity();
  if (is_same && std::ranges::count(first->configurations, name) > 0)
    return absl::OkStatus();
  if (!is_same || first->configurations.size() == kMaxConfigurationsOfDevice)
    return absl::AlreadyExistsError(absl::StrCat(
        "a node of it is already offered, as part of ", first->name()));
  first->configurations.push_back(name);
  first->grant.set_capacity(
      std::min(first->grant.capacity(), later.grant.capacity()));
  first->properties.merge(later.properties);
  SetVariables(first);
  return absl::OkStatus();
}

}  // namespace

void AddInstances(const Configuration& configuration, const DevLimits& limits,
                  const std::string& node_name, Finding* finding,
                  std::vector<Instance>* instances) {
  if (finding->devices.size() > kMaxDevicesOfConfiguration) {
    finding->error = absl::ResourceExhaustedError(absl::StrCat(
        finding->devices.size(), " devices match, and a node takes ",
        kMaxDevicesOfConfiguration, " of one configuration"));
    return;
  }
  if (SharedPropertyBytes(configuration, *finding) > kMaxSharedPropertyBytes) {
    finding->error = absl::ResourceExhaustedError(
        absl::StrCat("the shared devices have more than ",
                     kMaxSharedPropertyBytes, " bytes of properties"));
    return;
  }
  for (const FoundDevice& found : finding->devices) {
    absl::StatusOr<Instance> instance =
        MakeInstance(configuration, limits, node_name, found);
    absl::Status status = instance.status();
    if (instance.ok()) {
      auto known = std::ranges::find_if(*instances, [&](const Instance& other) {
        return AreOneDevice(other.grant, instance->grant);
      });
      if (known == instances->end()) {
        instances->push_back(*std::move(instance));
      } else {
        status = Join(*std::move(instance), &*known);
      }
    }
    if (!status.ok())
      finding->notes.push_back(absl::StrCat(
          Quoted(found.id), " is not offered: ", status.message()));
  }
}

std::string MembershipAttribute(const std::string& configuration) {
  return kMembershipPrefix + StableHash(configuration);
}

std::set<uint32_t> SlotsOf(const Instance& instance,
                           const std::vector<v1::DeviceGrant>& held) {
  const uint32_t capacity = instance.grant.capacity();
  std::set<uint32_t> slots;
  size_t strangers = 0;
  for (const v1::DeviceGrant& grant : held) {
    if (grant.device_id() == instance.id()) {
      slots.insert(grant.share());
    } else {
      strangers += AreOneDevice(grant.dev(), instance.grant);
    }
  }
  for (uint32_t slot = 1; slots.size() + strangers < capacity; ++slot)
    slots.insert(slot);
  return slots;
}

std::vector<Offer> InstanceOffers(const Instance& instance,
                                  const std::string& name,
                                  const std::set<uint32_t>& slots,
                                  std::vector<Attribute> topology) {
  Offer offer{.attributes = std::move(topology)};
  for (const auto& [attribute, value] :
       Properties{{"configuration", instance.configurations.front()},
                  {"handler", instance.handler},
                  {"instance", instance.name()},
                  {"uid", instance.uid}})
    offer.attributes.push_back({attribute, value, /*essential=*/true});
  for (const std::string& configuration : instance.configurations)
    offer.attributes.push_back(
        {MembershipAttribute(configuration), true, /*essential=*/true});
  // No handler may speak for another domain, or for another configuration.
  for (const auto& [property, value] : instance.properties) {
    if (const std::string attribute =
            absl::StrReplaceAll(property, {{"/", "_"}});
        !attribute.starts_with(kMembershipPrefix))
      offer.attributes.push_back({attribute, value});
  }
  std::vector<Offer> offers;
  for (const uint32_t slot : slots) {
    offer.device = {instance.id(), slot};
    offer.name = slot == 1 ? name : absl::StrCat(name, "-share", slot);
    offers.push_back(offer);
  }
  return offers;
}

std::vector<Offer> LocalOffers(const std::vector<Instance>& instances,
                               const std::vector<v1::DeviceGrant>& held,
                               const Sysfs& sysfs) {
  std::vector<Offer> offers;
  for (const Instance& instance : instances) {
    if (instance.is_shared) continue;
    std::vector<Attribute> topology = PciTopology(sysfs, instance.pci_address);
    // The function is most often only its controller.
    std::erase_if(topology, [](const Attribute& attribute) {
      return attribute.name.ends_with("/pciBusID");
    });
    for (Offer& offer : InstanceOffers(instance, instance.name(),
                                       SlotsOf(instance, held), topology))
      offers.push_back(std::move(offer));
  }
  return offers;
}

}  // namespace drawbridge

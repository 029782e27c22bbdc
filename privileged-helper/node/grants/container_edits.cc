#include "privileged-helper/node/grants/container_edits.h"

#include <cstdint>
#include <limits>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "privileged-helper/node/grants/memlock.h"
#include "proto/cdi.pb.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/net_settings.pb.h"
#include "proto/nri.pb.h"
#include "rules/net_settings.h"

namespace drawbridge {

std::string RdmaPortName(const v1::Rdma& rdma) {
  return absl::StrCat(rdma.name(), ":", rdma.port());
}

void ContainerEdits::Add(const v1::Attachment& attachment,
                         const v1::NetSettings& settings) {
  if (attachment.has_link()) links_.insert(attachment.link().name());
  if (!attachment.has_rdma()) return;
  rdma_devices_.insert(attachment.rdma().name());
  rdma_ports_.insert(RdmaPortName(attachment.rdma()));
  asked_variables_.insert(settings.rdma().env().begin(),
                          settings.rdma().env().end());
}

void ContainerEdits::AddNodes(const cdi::ContainerEdits& edits) {
  for (const cdi::DeviceNode& node : edits.device_nodes())
    nodes_[node.path()] = node;
}

void ContainerEdits::AddMounts(const cdi::ContainerEdits& edits) {
  for (const cdi::Mount& mount : edits.mounts())
    mounts_[mount.container_path()] = mount;
}

nri::Adjustment ContainerEdits::ToAdjustment(
    const nri::Container& container) const {
  nri::Adjustment adjustment;
  const std::string ports = absl::StrJoin(rdma_ports_, ",");
  std::map<std::string, std::string> variables = {
      {"DRAWBRIDGE_LINKS", absl::StrJoin(links_, ",")},
      {"DRAWBRIDGE_RDMA_DEVICES", absl::StrJoin(rdma_devices_, ",")},
      {"DRAWBRIDGE_RDMA_PORTS", ports}};
  if (asked_variables_.contains(kUcxVariable)) variables[kUcxVariable] = ports;
  // Without the "=", NCCL takes mlx5_1 to mean mlx5_10 as well.
  if (asked_variables_.contains(kNcclVariable))
    variables[kNcclVariable] = "=" + ports;
  for (const std::string& own : container.env())
    variables.erase(own.substr(0, own.find('=')));
  for (const auto& [key, value] : variables) {
    if (value.empty()) continue;
    nri::Adjustment::Variable* variable = adjustment.add_env();
    variable->set_key(key);
    variable->set_value(value);
  }

  for (const auto& [path, node] : nodes_) {
    nri::Adjustment::Device* device =
        adjustment.mutable_linux_settings()->add_devices();
    device->set_path(path);
    device->set_type("c");
    device->set_major(node.major());
    device->set_minor(node.minor());
    device->mutable_file_mode()->set_value(kDeviceNodeMode);
  }
  for (const auto& [path, wanted] : mounts_) {
    nri::Adjustment::Mount* mount = adjustment.add_mounts();
    mount->set_destination(path);
    mount->set_source(wanted.host_path());
    *mount->mutable_options() = wanted.options();
  }
  if (!rdma_devices_.empty()) {
    nri::Adjustment::Rlimit* memlock = adjustment.add_rlimits();
    memlock->set_type("RLIMIT_MEMLOCK");
    memlock->set_hard(
        MemlockCeiling().value_or(std::numeric_limits<uint64_t>::max()));
    memlock->set_soft(memlock->hard());
  }
  return adjustment;
}

}  // namespace drawbridge

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_GRANT_REGISTRY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_GRANT_REGISTRY_H_

#include <cstddef>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "privileged-helper/node/grants/attachments.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/grants/stationary_family.h"
#include "privileged-helper/node/network/pod_devices.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Decides what the agent may have, and records it. Safe from any thread.
class GrantRegistry {
 public:
  // kMaxDevices and kMaxPods are Kubernetes' own limits for one claim.
  static constexpr int kMaxDevices = 32;
  static constexpr int kMaxPods = 256;
  static constexpr size_t kMaxNoteSize = 65536;
  static constexpr int kMaxClusterRanges = 256;

  GrantRegistry(v1::NodeConfig config, GrantJournal* journal,
                PodDevices* devices, StationaryFamilies stationary,
                Attachments* attachments)
      : config_(std::move(config)),
        journal_(journal),
        devices_(devices),
        stationary_(std::move(stationary)),
        attachments_(attachments) {}

  // What is on offer, and what is granted whether or not it can be seen now.
  v1::Inventory Devices() const;
  v1::GrantList Grants() const;

  // Aborted if another grant has one of the devices, which may soon change.
  absl::StatusOr<v1::GrantResponse> Grant(const v1::GrantRequest& request);
  absl::Status Revoke(const v1::GrantKey& key);

 private:
  absl::Status Check(const v1::GrantRequest& request) const;
  absl::Status CheckFree(const std::string& grant_name,
                         const v1::DeviceGrant& wanted) const;
  absl::Status Admit(v1::GrantRecord* record) const;
  absl::Status Repeat(const v1::GrantRequest& request, v1::GrantRecord* record);
  absl::Status Fulfil(const v1::GrantRecord& record);
  absl::StatusOr<v1::GrantRecord> AdmitAndRecord(
      const v1::GrantRequest& request);
  absl::Status End(v1::GrantRecord record);

  const v1::NodeConfig config_;
  GrantJournal* journal_;
  PodDevices* devices_;
  const StationaryFamilies stationary_;
  Attachments* attachments_;
  // Makes seeing that devices are free and taking them a single step.
  absl::Mutex entry_mutex_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_GRANT_REGISTRY_H_

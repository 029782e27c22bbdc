#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GPU_GPU_GRANTS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GPU_GPU_GRANTS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/sysfs.h"
#include "inventory/device_nodes.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/grants/node_copies.h"
#include "privileged-helper/node/grants/stationary_family.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Gives whole GPUs, as their device nodes.
class GpuGrants final : public StationaryFamily {
 public:
  // Vendors' specs are looked for in `cdi_folders`.
  GpuGrants(v1::GpuConfig config, std::vector<std::string> cdi_folders,
            NodeCopies copies, const GrantJournal* journal)
      : config_(std::move(config)),
        cdi_folders_(std::move(cdi_folders)),
        copies_(std::move(copies)),
        journal_(journal) {
    Rescan();
  }

  void List(v1::Inventory* inventory) const override;
  std::vector<std::string> Folders() const override;
  bool Rescan() override;
  absl::StatusOr<std::vector<v1::Device>> Admit(
      const v1::GrantRequest& request) override;
  absl::StatusOr<v1::Attachment> LookUp(const v1::GrantRecord& record,
                                        int index) const override;
  absl::StatusOr<std::string> VendorCdiDevice(const v1::GrantRecord& record,
                                              int index) const override;

 private:
  // Every GPU, including those that are withheld.
  std::vector<v1::Gpu> Devices() const;
  // The granted GPU as it is now: its nodes' numbers can change.
  absl::StatusOr<v1::Gpu> Present(const v1::Gpu& granted) const;

  const v1::GpuConfig config_;
  const std::vector<std::string> cdi_folders_;
  const NodeCopies copies_;
  const GrantJournal* journal_;
  const DeviceNodes nodes_{Sysfs(), ""};
  mutable absl::Mutex mutex_;
  std::string fingerprint_ ABSL_GUARDED_BY(mutex_);
  std::vector<v1::Gpu> devices_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GPU_GPU_GRANTS_H_

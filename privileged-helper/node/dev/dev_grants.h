#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DEV_DEV_GRANTS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DEV_DEV_GRANTS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/grants/stationary_family.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Gives the device nodes and mounts that the agent has discovered, as far as
// the node configuration allows them.
class DevGrants final : public StationaryFamily {
 public:
  DevGrants(v1::DevConfig config, const GrantJournal* journal)
      : config_(std::move(config)), journal_(journal) {
    Rescan();
  }

  void List(v1::Inventory* inventory) const override;
  std::vector<std::string> Folders() const override;
  bool Rescan() override;
  absl::StatusOr<std::vector<v1::Device>> Admit(
      const v1::GrantRequest& request) override;
  absl::StatusOr<v1::Attachment> LookUp(const v1::GrantRecord& record,
                                        int index) const override;

 private:
  absl::StatusOr<v1::Attachment> Check(const v1::DevGrant& grant) const;

  const v1::DevConfig config_;
  const GrantJournal* journal_;
  mutable absl::Mutex mutex_;
  v1::DeviceNodePool pool_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> folders_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DEV_DEV_GRANTS_H_

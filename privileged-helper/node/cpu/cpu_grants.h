#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_CPU_CPU_GRANTS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_CPU_CPU_GRANTS_H_

#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/change_signal.h"
#include "inventory/node_cpus.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/grants/stationary_family.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Checks the CPUs that the agent has chosen: no CPU goes to two claims, and one
// is always left for the other containers.
class CpuGrants final : public StationaryFamily {
 public:
  struct Options {
    v1::CpuConfig config;
    std::string cgroup_folder;
    std::string manager_state_file;
  };

  CpuGrants(Options options, const GrantJournal* journal, ChangeSignal* changes)
      : options_(std::move(options)), journal_(journal), changes_(changes) {
    Rescan();
  }

  void List(v1::Inventory* inventory) const override;
  bool Rescan() override;
  absl::StatusOr<std::vector<v1::Device>> Admit(
      const v1::GrantRequest& request) override;
  absl::StatusOr<v1::Attachment> LookUp(const v1::GrantRecord& record,
                                        int index) const override;

  NodeCpus cpus() const;

  // Records whether something else sets containers' CPUs. If so, we offer none.
  void set_has_rival(bool has_rival);

 private:
  const Options options_;
  const GrantJournal* journal_;
  ChangeSignal* changes_;
  std::atomic<bool> has_rival_ = false;
  mutable absl::Mutex mutex_;
  NodeCpus cpus_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_CPU_CPU_GRANTS_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_CLUSTER_OBJECTS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_CLUSTER_OBJECTS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// What the API server has. Safe from any thread.
class ClusterObjects : public ObjectSource {
 public:
  explicit ClusterObjects(ApiClient* api) : api_(api) {}

  absl::StatusOr<Json> Find(const std::string& kind,
                            const std::string& name_space,
                            const std::string& name) override;

  absl::StatusOr<std::vector<Json>> DeviceClasses() override;
  // These two are over every node, and up to ten seconds old.
  absl::StatusOr<CpuRange> DeviceSize(const std::string& driver,
                                      const std::string& name) override;
  absl::StatusOr<bool> HasCpuMapping(const std::string& driver) override;

 private:
  absl::Status ReadSlices(const std::string& driver)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ApiClient* api_;
  absl::Mutex mutex_;
  absl::Time slices_read_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::map<std::string, CpuRange> sizes_ ABSL_GUARDED_BY(mutex_);
  bool has_mapping_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_CLUSTER_OBJECTS_H_

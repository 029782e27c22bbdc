#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_LISTED_OBJECTS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_LISTED_OBJECTS_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// An ObjectSource of objects that are already at hand. It knows no slices.
class ListedObjects final : public ObjectSource {
 public:
  // `objects` must outlive this.
  void Add(const std::string& kind, const std::vector<Json>& objects);

  absl::StatusOr<Json> Find(const std::string& kind,
                            const std::string& name_space,
                            const std::string& name) override;
  absl::StatusOr<std::vector<Json>> DeviceClasses() override;
  absl::StatusOr<CpuRange> DeviceSize(const std::string& /*driver*/,
                                      const std::string& /*name*/) override {
    return CpuRange::Unknown();
  }

 private:
  // By kind, and then by namespace and name.
  std::map<std::string,
           std::map<std::pair<std::string, std::string>, const Json*>>
      objects_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_LISTED_OBJECTS_H_

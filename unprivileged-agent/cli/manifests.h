// Kubernetes objects, from files as people write them.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_MANIFESTS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_MANIFESTS_H_

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "rules/problems.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

inline constexpr size_t kMaxManifestSize = size_t{8} << 20;
inline constexpr int kMaxManifestValues = 500'000;

struct Manifest {
  // Every scalar is a string, so that quoting makes no difference.
  Json object;
  // Empty, and knows the file and the line of each field.
  Problems places;
};

// The objects of a text of YAML or JSON documents, with each List unpacked.
absl::StatusOr<std::vector<Manifest>> ParseManifests(const std::string& text,
                                                     const std::string& name);

// The same for a file, or for standard input if `path` is "-".
absl::StatusOr<std::vector<Manifest>> ReadManifests(const std::string& path);

// Answers the admission rules from files.
class ManifestObjects final : public ObjectSource {
 public:
  // `manifests` must outlive it.
  explicit ManifestObjects(const std::vector<Manifest>& manifests);

  // An object without a namespace may end up in any.
  absl::StatusOr<Json> Find(const std::string& kind,
                            const std::string& name_space,
                            const std::string& name) override;
  absl::StatusOr<std::vector<Json>> DeviceClasses() override {
    return classes_;
  }
  absl::StatusOr<CpuRange> DeviceSize(const std::string& /*driver*/,
                                      const std::string& /*name*/) override {
    return CpuRange::Unknown();
  }

 private:
  // By kind and name, then by namespace.
  std::map<std::pair<std::string, std::string>,
           std::map<std::string, const Json*>>
      objects_;
  std::vector<Json> classes_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_MANIFESTS_H_

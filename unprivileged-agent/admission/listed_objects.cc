#include "unprivileged-agent/admission/listed_objects.h"

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

void ListedObjects::Add(const std::string& kind,
                        const std::vector<Json>& objects) {
  for (const Json& object : objects)
    objects_[kind][{TextAt(object, "metadata.namespace"),
                    TextAt(object, "metadata.name")}] = &object;
}

absl::StatusOr<Json> ListedObjects::Find(const std::string& kind,
                                         const std::string& name_space,
                                         const std::string& name) {
  const auto found = objects_[kind].find({name_space, name});
  if (found == objects_[kind].end())
    return absl::NotFoundError(absl::StrCat("no ", kind, " ", Quoted(name)));
  return *found->second;
}

absl::StatusOr<std::vector<Json>> ListedObjects::DeviceClasses() {
  std::vector<Json> classes;
  for (const auto& [name, object] : objects_["DeviceClass"])
    classes.push_back(*object);
  return classes;
}

}  // namespace drawbridge

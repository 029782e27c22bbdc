#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_OBJECT_SYNC_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_OBJECT_SYNC_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "unprivileged-agent/controller/leadership.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// An object with only its type, its name and `owner`, if that is not null.
Json NewObject(const std::string& api_version, const std::string& kind,
               const std::string& name, const Json& owner);

// Keeps objects in being. It never touches one that lacks its label.
class ObjectSync {
 public:
  // Turns the wanted object into an update of the stored one.
  using Updater = std::function<void(const Json& stored, Json* wanted)>;

  ObjectSync(ApiClient* api, Leadership* leadership)
      : api_(api), leadership_(leadership) {}

  absl::StatusOr<ObjectList> List(const std::string& path,
                                  const std::string& purpose) const;

  // Makes those of the collection that are kept for `purpose` equal `wanted`.
  // Without `updater`, one that has to change is deleted and made anew. Returns
  // the failures by the object's name, or under "" if it could not look.
  std::map<std::string, absl::Status> Sync(
      const std::string& path, const std::string& purpose,
      std::vector<Json> wanted, const Updater& updater = nullptr) const;

  // Only if it differs. `path` is the object's.
  absl::Status SetStatus(const std::string& path, const Json& object,
                         Json status) const;

 private:
  absl::Status Put(const std::string& path, const Json& stored, Json wanted,
                   const Updater& updater) const;
  absl::Status Delete(const std::string& path, const Json& stored) const;

  ApiClient* api_;
  Leadership* leadership_;
};

// The conditions of a status: Ready, unless there is a `problem`.
Json ReadyConditions(const std::string& reason, const std::string& problem);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_OBJECT_SYNC_H_

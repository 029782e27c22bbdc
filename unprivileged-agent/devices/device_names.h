#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_DEVICE_NAMES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_DEVICE_NAMES_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

// Which device has which name. A name goes to the first device that wants it,
// and stays with it also while it is away, so that an allocation never comes to
// mean another device. Safe from any thread.
class DeviceNames {
 public:
  // Past this, the names of absent devices are forgotten.
  static constexpr size_t kMaxAbsent = 4096;

  // Keeps the names in `file`; without a call of this, only in memory.
  absl::Status Open(const std::string& file);

  // Replaces each offer's wish by its valid, unique name.
  void Assign(std::vector<Offer>* offers);

  std::optional<DeviceRef> Find(const std::string& name) const;

  // Whether it has ever been named.
  bool Knows(const DeviceRef& device) const;

 private:
  std::string file_;
  mutable absl::Mutex mutex_;
  std::map<std::string, std::string> id_by_name_ ABSL_GUARDED_BY(mutex_);
  bool is_saved_ ABSL_GUARDED_BY(mutex_) = true;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_DEVICE_NAMES_H_

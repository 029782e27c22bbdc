#ifndef DRAWBRIDGE_INVENTORY_DEVICE_INVENTORY_H_
#define DRAWBRIDGE_INVENTORY_DEVICE_INVENTORY_H_

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "proto/device.pb.h"
namespace drawbridge {

// Says which devices a caller wants copied.
using DeviceFilter = absl::FunctionRef<bool(const v1::NetDevice&)>;
inline bool AnyDevice(const v1::NetDevice& /*device*/) { return true; }

// The network devices of one namespace, as of the last scan. Safe from any
// thread.
class DeviceInventory {
 public:
  struct Listener {
    // Called after each scan, in the order of the scans.
    std::function<void()> on_scan;
    // Called when the devices have changed, or a namespace has ended that this
    // one has an id for.
    std::function<void()> on_change;
  };

  explicit DeviceInventory(Listener listener)
      : listener_(std::move(listener)) {}
  virtual ~DeviceInventory() = default;

  // Scans now, but does not read the routes again.
  virtual absl::Status Refresh() = 0;

  // Scans if the device has changed in a way that sends no event.
  virtual void Recheck(const std::string& id) = 0;

  // Sorted by id.
  std::vector<v1::NetDevice> devices(DeviceFilter wanted = AnyDevice) const;
  std::optional<v1::NetDevice> Find(const std::string& id) const;

 protected:
  // Takes the result of a scan. For one thread at a time.
  void Store(std::vector<v1::NetDevice> devices);

  const Listener& listener() const { return listener_; }

 private:
  const Listener listener_;
  mutable absl::Mutex mutex_;
  std::vector<v1::NetDevice> devices_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_DEVICE_INVENTORY_H_

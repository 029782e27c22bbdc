#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_PCI_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_PCI_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "base/sysfs.h"

namespace drawbridge {

// What is unknown is empty or zero.
struct PciFunction {
  // Four lower-case hex digits each.
  std::string vendor_id;
  std::string device_id;
  std::string subsystem_id;
  std::string driver;
  // The address of a virtual function's physical one.
  std::string parent;
  int64_t total_vfs = 0;
  int64_t active_vfs = 0;
};

// DraNet's scheme: "pci-0000-8a-00-0".
std::string PciDeviceName(const std::string& address);

PciFunction ReadPciFunction(const Sysfs& sysfs, const std::string& address);

// Names from pci.ids. It keeps only its answers, not the file. Safe from any
// thread.
class PciNames {
 public:
  struct Names {
    std::string vendor;
    std::string device;
  };

  // The first of `files` that can be read is used.
  explicit PciNames(
      std::vector<std::string> files = {"/usr/share/misc/pci.ids",
                                        "/usr/share/hwdata/pci.ids"})
      : files_(std::move(files)) {}

  Names Find(const std::string& vendor_id, const std::string& device_id) const;

 private:
  std::vector<std::string> files_;
  mutable absl::Mutex mutex_;
  mutable std::map<std::string, Names> answers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_PCI_H_

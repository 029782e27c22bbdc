#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_UDEV_DEVICE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_UDEV_DEVICE_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace drawbridge {

// A device as udev sees it, read from sysfs and udev's database on demand.
// libudev cannot do this for a captured tree, nor tell that the database is
// missing.
class UdevDevice {
 public:
  // Every device of the machine whose "sys" and "run" folders are in `root`, by
  // its path.
  static std::vector<UdevDevice> All(const std::string& root);
  static bool HasDatabase(const std::string& root);

  // Such as "/devices/pci0000:00/0000:00:14.0".
  const std::string& devpath() const { return devpath_; }
  std::string kernel_name() const {
    return devpath_.substr(devpath_.rfind('/') + 1);
  }

  std::optional<UdevDevice> Parent() const;
  std::optional<std::string> Attribute(const std::string& name) const;
  std::vector<std::string> Tags() const { return Lines(DatabaseFile(), "G:"); }

  // Whether udev has yet to write down what it knows of the device, as it does
  // for each that has a node or is a link.
  bool AwaitsUdev() const;

  // These are empty if there is none.
  std::string Subsystem() const;
  std::string Driver() const { return Attribute("driver").value_or(""); }
  std::string Variable(const std::string& name) const;
  std::string NodePath() const;

 private:
  UdevDevice(std::string root, std::string devpath,
             std::string listed_under = "")
      : root_(std::move(root)),
        devpath_(std::move(devpath)),
        listed_under_(std::move(listed_under)) {}

  // The rest of each line of the file that starts with `prefix`.
  static std::vector<std::string> Lines(const std::string& file,
                                        const std::string& prefix);
  std::string PathOf(const std::string& file) const {
    return absl::StrCat(root_, "/sys", devpath_, "/", file);
  }
  std::string KernelVariable(const std::string& name) const;
  std::string DatabaseFile() const;

  std::string root_;
  std::string devpath_;
  // Its class or bus, for a tree that lacks the link to it.
  std::string listed_under_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_UDEV_DEVICE_H_

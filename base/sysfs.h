// Read-only questions about hardware. What sysfs does not say is empty, never
// an error.

#ifndef DRAWBRIDGE_BASE_SYSFS_H_
#define DRAWBRIDGE_BASE_SYSFS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace drawbridge {

// "0000:3b:00.1" and the like.
bool IsPciAddress(absl::string_view text);

class Sysfs {
 public:
  // `sysroot` holds the "sys" folder; empty means this machine.
  explicit Sysfs(const std::string& sysroot = "");

  // The full path of `relative`, such as "class/net".
  std::string Path(absl::string_view relative) const;

  std::string Read(absl::string_view relative) const;

  // Where `relative` leads, relative to the same folder; empty if nowhere.
  std::string Resolve(absl::string_view relative) const;

  // The last part of a symbolic link's target, which need not exist.
  std::string LinkTargetName(absl::string_view relative) const;

 private:
  std::string root_;
};

// The folder of a PCI function, or a file in it.
std::string PciPath(absl::string_view address, absl::string_view file = "");

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_SYSFS_H_

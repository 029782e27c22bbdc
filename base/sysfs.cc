#include "base/sysfs.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/files.h"

namespace drawbridge {

bool IsPciAddress(absl::string_view text) {
  // The domain has five digits behind some bridges.
  constexpr absl::string_view kShape = "xxxxx:xx:xx.x";
  if (text.size() != kShape.size() && text.size() != kShape.size() - 1)
    return false;
  return std::ranges::equal(
      text, kShape.substr(kShape.size() - text.size()), [](char c, char shape) {
        return shape == 'x' ? absl::ascii_isxdigit(c) : c == shape;
      });
}

Sysfs::Sysfs(const std::string& sysroot) {
  std::error_code ignored;
  root_ =
      std::filesystem::weakly_canonical(sysroot + "/sys", ignored).string() +
      "/";
}

std::string Sysfs::Path(absl::string_view relative) const {
  return absl::StrCat(root_, relative);
}

std::string Sysfs::Read(absl::string_view relative) const {
  return ReadValue(Path(relative));
}

std::string Sysfs::Resolve(absl::string_view relative) const {
  // One call says no, where resolving takes one for each part of the path.
  if (access(Path(relative).c_str(), F_OK) != 0) return "";
  std::error_code ignored;
  std::string target = std::filesystem::canonical(Path(relative), ignored);
  return target.starts_with(root_) ? target.substr(root_.size()) : "";
}

std::string Sysfs::LinkTargetName(absl::string_view relative) const {
  std::error_code ignored;
  return std::filesystem::read_symlink(Path(relative), ignored).filename();
}

std::string PciPath(absl::string_view address, absl::string_view file) {
  return absl::StrCat("bus/pci/devices/", address, file.empty() ? "" : "/",
                      file);
}

}  // namespace drawbridge

#include "unprivileged-agent/dev/udev_device.h"

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/files.h"
#include "base/sysfs.h"

namespace drawbridge {

std::vector<UdevDevice> UdevDevice::All(const std::string& root) {
  const Sysfs sysfs(root);
  std::map<std::string, std::string> subsystem_by_path;
  for (const auto& [kind, below] :
       {std::pair("class/", ""), std::pair("bus/", "/devices")}) {
    for (const std::string& subsystem : ListDirectory(sysfs.Path(kind))) {
      const std::string folder = absl::StrCat(kind, subsystem, below, "/");
      for (const std::string& name : ListDirectory(sysfs.Path(folder)))
        subsystem_by_path["/" + sysfs.Resolve(folder + name)] = subsystem;
    }
  }
  std::vector<UdevDevice> devices;
  for (const auto& [path, subsystem] : subsystem_by_path) {
    if (path.starts_with("/devices/"))
      devices.push_back(UdevDevice(root, path, subsystem));
  }
  return devices;
}

bool UdevDevice::HasDatabase(const std::string& root) {
  return !ListDirectory(root + "/run/udev/data").empty();
}

std::optional<UdevDevice> UdevDevice::Parent() const {
  // Some folders on the way, such as "tty", are no devices.
  for (UdevDevice above(root_, devpath_);
       (above.devpath_.resize(above.devpath_.rfind('/')),
        above.devpath_.starts_with("/devices/"));) {
    if (above.Attribute("uevent") || above.Attribute("subsystem")) return above;
  }
  return std::nullopt;
}

std::optional<std::string> UdevDevice::Attribute(
    const std::string& name) const {
  std::error_code error;
  if (const std::filesystem::path target =
          std::filesystem::read_symlink(PathOf(name), error);
      !error)
    return target.filename();
  const absl::StatusOr<std::string> contents = ReadFile(PathOf(name), 4096);
  return contents.ok()
             ? std::optional(std::string(absl::StripSuffix(*contents, "\n")))
             : std::nullopt;
}

std::string UdevDevice::Subsystem() const {
  return listed_under_.empty() ? Attribute("subsystem").value_or("")
                               : listed_under_;
}

std::vector<std::string> UdevDevice::Lines(const std::string& file,
                                           const std::string& prefix) {
  std::vector<std::string> values;
  for (absl::string_view line : absl::StrSplit(ReadValue(file), '\n')) {
    if (absl::ConsumePrefix(&line, prefix)) values.emplace_back(line);
  }
  return values;
}

std::string UdevDevice::KernelVariable(const std::string& name) const {
  const std::vector<std::string> values = Lines(PathOf("uevent"), name + "=");
  return values.empty() ? "" : values.back();
}

std::string UdevDevice::DatabaseFile() const {
  std::string name = absl::StrCat("+", Subsystem(), ":", kernel_name());
  if (!KernelVariable("IFINDEX").empty())
    name = "n" + KernelVariable("IFINDEX");
  if (!KernelVariable("MAJOR").empty())
    name = absl::StrCat(Subsystem() == "block" ? "b" : "c",
                        KernelVariable("MAJOR"), ":", KernelVariable("MINOR"));
  return absl::StrCat(root_, "/run/udev/data/", name);
}

std::string UdevDevice::NodePath() const {
  const std::string name = KernelVariable("DEVNAME");
  return name.empty() || name.starts_with("/dev/") ? name : "/dev/" + name;
}

bool UdevDevice::AwaitsUdev() const {
  if (NodePath().empty() && KernelVariable("IFINDEX").empty()) return false;
  return !ReadFile(DatabaseFile()).ok() || !Variable("ID_PROCESSING").empty();
}

std::string UdevDevice::Variable(const std::string& name) const {
  if (name == "DEVPATH") return devpath_;
  if (name == "SUBSYSTEM") return Subsystem();
  if (name == "DEVNAME") return NodePath();
  if (name == "DRIVER" && !Driver().empty()) return Driver();
  // udev makes these of other lines of its record.
  if (name == "DEVLINKS")
    return absl::StrJoin(Lines(DatabaseFile(), "S:"), " ",
                         [](std::string* links, const std::string& link) {
                           absl::StrAppend(links, "/dev/", link);
                         });
  if (name == "TAGS" || name == "CURRENT_TAGS") {
    // A record without a version is from before the two differed.
    const bool is_apart =
        name != "TAGS" && !Lines(DatabaseFile(), "V:").empty();
    const std::vector<std::string> tags =
        Lines(DatabaseFile(), is_apart ? "Q:" : "G:");
    return tags.empty() ? "" : absl::StrCat(":", absl::StrJoin(tags, ":"), ":");
  }
  if (name == "USEC_INITIALIZED")
    return absl::StrJoin(Lines(DatabaseFile(), "I:"), "");
  if (name == "UDEV_DATABASE_VERSION")
    return absl::StrJoin(Lines(DatabaseFile(), "V:"), "");
  const std::vector<std::string> values =
      Lines(DatabaseFile(), absl::StrCat("E:", name, "="));
  return values.empty() ? KernelVariable(name) : values.back();
}

}  // namespace drawbridge

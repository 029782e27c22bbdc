#include "unprivileged-agent/cli/doctor_rootless.h"

#include <mntent.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/command_line.h"
#include "base/files.h"
#include "unprivileged-agent/cli/doctor_report.h"
#include "unprivileged-agent/cli/engine_storage.h"

namespace drawbridge {
namespace {

constexpr char kOnlyRootless[] = "this matters only without root";
// The agent, the controller and the DHCP client run as these users and groups.
constexpr uint64_t kLowestId = 1717;
constexpr uint64_t kHighestId = 1719;
// A site's /etc/subuid has a line for each of its users.
constexpr size_t kMaxSubordinateFileSize = size_t{64} << 20;

bool MapsId(const std::string& map, uint64_t id) {
  std::istringstream lines(map);
  uint64_t inside = 0;
  uint64_t outside = 0;
  uint64_t count = 0;
  while (lines >> inside >> outside >> count) {
    if (id >= inside && id < inside + count) return true;
  }
  return false;
}

uint64_t CountSubordinateIds(const std::string& file,
                             const RootlessUser& user) {
  const std::string text = ReadFile(file, kMaxSubordinateFileSize).value_or("");
  uint64_t total = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, ':');
    if (uint32_t count = 0;
        fields.size() == 3 && absl::SimpleAtoi(fields[2], &count) &&
        (fields[0] == user.name || fields[0] == absl::StrCat(user.uid)))
      total += count;
  }
  return total;
}

// What nsswitch.conf names in place of the files, such as "sss"; or "".
std::string SubordinateIdService(const RootlessUser& user) {
  const std::string text = ReadValue(user.root + "/etc/nsswitch.conf");
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    std::string service;
    if (absl::ConsumePrefix(&line, "subid:"))
      std::istringstream(std::string(line)) >> service;
    if (!service.empty()) return service == "files" ? "" : service;
  }
  return "";
}

// The type of the file system that holds `path`, or would once it is made.
std::string FileSystemOf(const std::string& path, const RootlessUser& user) {
  // This also sets off an automount, so it comes before the list is read.
  std::error_code error;
  const std::string resolved = std::filesystem::weakly_canonical(path, error);
  const std::string folder = (error ? path : resolved) + "/";
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(
      setmntent((user.root + "/proc/self/mounts").c_str(), "re"), endmntent);
  std::string type;
  size_t longest = 0;
  mntent mount{};
  std::array<char, 16384> buffer{};
  while (mounts &&
         getmntent_r(mounts.get(), &mount, buffer.data(), buffer.size())) {
    const std::string top =
        absl::StrCat(absl::StripSuffix(mount.mnt_dir, "/"), "/");
    if (!folder.starts_with(top) || top.size() < longest) continue;
    longest = top.size();
    type = mount.mnt_type;
  }
  return type;
}

bool IsNetworkFileSystem(const std::string& type) {
  return std::set<std::string>{"9p",
                               "afs",
                               "beegfs",
                               "ceph",
                               "cifs",
                               "dvs",
                               "fuse.ceph-fuse",
                               "fuse.daos",
                               "fuse.glusterfs",
                               "fuse.sshfs",
                               "gpfs",
                               "lustre",
                               "nfs",
                               "nfs4",
                               "panfs",
                               "smb3",
                               "virtiofs",
                               "wekafs"}
      .contains(type);
}

}  // namespace

RootlessUser RootlessUser::Caller() {
  RootlessUser user{.uid = geteuid(), .home = Environment("HOME")};
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  if (getpwuid_r(user.uid, &entry, buffer.data(), buffer.size(), &found) == 0 &&
      found != nullptr)
    user.name = entry.pw_name;
  // The bundled C library cannot ask a site's directory.
  if (user.name.empty()) user.name = Environment("USER");
  if (user.name.empty()) user.name = absl::StrCat(user.uid);
  return user;
}

Diagnosis CheckCgroupVersion(const Patient& patient, const RootlessUser& user) {
  if (patient.is_real_root) return Diagnosis::Skipped(kOnlyRootless);
  if (FileSystemOf("/sys/fs/cgroup", user) == "cgroup2")
    return Diagnosis::Ok("cgroup v2");
  // A node that runs has been given its cgroups in some other way.
  return (patient.is_node() ? Diagnosis::Warning : Diagnosis::Failed)(
      "this host has cgroup v1, and Usernetes needs v2",
      "ask the administrator to boot with systemd.unified_cgroup_hierarchy=1");
}

Diagnosis CheckSubordinateIds(const Patient& patient,
                              const RootlessUser& user) {
  if (patient.is_real_root) return Diagnosis::Skipped(kOnlyRootless);
  const std::string fix = absl::StrCat(
      "ask the administrator for at least ", kHighestId,
      " ids in /etc/subuid and /etc/subgid; 65536 is usual. Then run `podman "
      "system migrate` or restart your engine, and start the node again");
  if (patient.is_in_user_namespace) {
    for (const std::string kind : {"uid", "gid"}) {
      const std::string map =
          ReadValue(absl::StrCat(user.root, "/proc/self/", kind, "_map"));
      for (uint64_t id = kLowestId; id <= kHighestId; ++id) {
        if (!MapsId(map, id))
          return Diagnosis::Failed(
              absl::StrCat("this node has no ", kind, " ", id,
                           ", which Drawbridge's pods run as"),
              fix);
      }
    }
    return Diagnosis::Ok(
        absl::StrCat("this node has the ids ", kLowestId, " to ", kHighestId));
  }
  if (const std::string service = SubordinateIdService(user); !service.empty())
    return Diagnosis::Skipped(absl::StrCat(
        "they come from ", service, "; run this in the node to check them"));
  const uint64_t uids = CountSubordinateIds(user.root + "/etc/subuid", user);
  const uint64_t gids = CountSubordinateIds(user.root + "/etc/subgid", user);
  const std::string finding =
      absl::StrCat("you have ", uids, " subordinate uids and ", gids, " gids");
  if (std::min(uids, gids) < kHighestId) return Diagnosis::Failed(finding, fix);
  return Diagnosis::Ok(
      std::min(uids, gids) >= 65535
          ? finding
          : finding +
                ", enough for Drawbridge; Usernetes' pause image also "
                "needs 65535 to be mapped");
}

Diagnosis CheckStorage(const Patient& patient, const RootlessUser& user) {
  if (patient.is_real_root) return Diagnosis::Skipped(kOnlyRootless);
  const EngineStorage storage =
      patient.is_in_user_namespace
          ? EngineStorage{"/var/lib", "your engine's storage folder"}
          : FindEngineStorage(user.uid, user.name, user.home, user.root);
  const std::string type = FileSystemOf(storage.folder, user);
  if (type.empty()) return Diagnosis::Skipped("the mounts cannot be read");
  const std::string finding = absl::StrCat(storage.folder, " is on ", type);
  if (!IsNetworkFileSystem(type)) return Diagnosis::Ok(finding);
  return Diagnosis::Failed(
      finding + ", which knows no subordinate ids and holds no overlay",
      absl::StrCat("set ", storage.setting,
                   " to a folder on a local disk, and start the node again. "
                   "`drawbridge-usernetes run` needs no such step"));
}

}  // namespace drawbridge

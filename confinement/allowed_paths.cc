#include "confinement/allowed_paths.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace drawbridge {
namespace {

// LANDLOCK_ACCESS_FS_TRUNCATE, from Linux 6.2 (version 3 of Landlock).
constexpr uint64_t kTruncate = uint64_t{1} << 14;
constexpr uint64_t kOfOwner =
    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
    LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_REMOVE_FILE;
constexpr uint64_t kRestricted =
    LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_CHAR |
    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM |
    LANDLOCK_ACCESS_FS_REMOVE_DIR;

absl::Status AddFolders(const UniqueFd& rules,
                        const std::vector<std::string>& folders,
                        uint64_t access) {
  // The folders stay open: a rule is tied to an inode, and procfs makes a new
  // inode for a name that has left its cache.
  static auto* const kPinned = new std::vector<UniqueFd>();
  for (const std::string& folder : folders) {
    absl::StatusOr<UniqueFd> opened = OpenFile(folder, O_PATH | O_DIRECTORY);
    if (absl::IsNotFound(opened.status())) continue;
    RETURN_IF_ERROR(opened.status());
    const landlock_path_beneath_attr rule{.allowed_access = access,
                                          .parent_fd = opened->get()};
    if (syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH,
                &rule, 0) != 0)
      return ErrnoStatus("Landlock: allow " + Printable(folder));
    kPinned->push_back(*std::move(opened));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> AllowOnlyPaths(const AllowedPaths& paths) {
  const int64_t version = syscall(SYS_landlock_create_ruleset, nullptr, 0,
                                  LANDLOCK_CREATE_RULESET_VERSION);
  if (version < 1) return false;
  const uint64_t writing =
      LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= 3 ? kTruncate : 0);
  const uint64_t reading =
      paths.readable.empty()
          ? 0
          : LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
  const landlock_ruleset_attr handled{
      .handled_access_fs = reading | writing | kOfOwner | kRestricted};
  const UniqueFd rules(static_cast<int>(
      syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0)));
  if (!rules.valid()) return ErrnoStatus("Landlock");
  RETURN_IF_ERROR(AddFolders(rules, paths.own, reading | writing | kOfOwner));
  RETURN_IF_ERROR(AddFolders(rules, paths.of_kernel, reading | writing));
  RETURN_IF_ERROR(AddFolders(rules, paths.readable, reading));
  RETURN_IF_ERROR(AddFolders(
      rules, paths.for_device_nodes,
      LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_REMOVE_FILE));
  if (syscall(SYS_landlock_restrict_self, rules.get(), 0) != 0)
    return ErrnoStatus("Landlock");
  return true;
}

}  // namespace drawbridge

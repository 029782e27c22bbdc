#include "privileged-helper/node/grants/node_copies.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/types.h>

#include <cerrno>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "privileged-helper/node/grants/container_edits.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"

// These macros would clash with DeviceNode's major() and minor().
#undef major
#undef minor

namespace drawbridge {

namespace {

constexpr char kOnlyForRoot[] = "/open";

std::string FileName(const v1::GrantRecord& record,
                     const v1::DeviceNode& node) {
  return absl::StrCat("/", record.header().key(), ".", node.major(), ".",
                      node.minor());
}

}  // namespace

absl::Status NodeCopies::MakeFolder(const std::string& folder) {
  RETURN_IF_ERROR(MakeDirectories(folder, 0711));
  return MakeDirectories(folder + kOnlyForRoot, 0700);
}

bool NodeCopies::IsNeeded(const v1::GrantRecord& record,
                          const std::string& node_path) const {
  constexpr mode_t kForAnyone = S_IROTH | S_IWOTH;
  struct stat facts{};
  return record.request().in_user_namespace() && !folder_.empty() &&
         stat(node_path.c_str(), &facts) == 0 &&
         (facts.st_mode & kForAnyone) != kForAnyone;
}

std::string NodeCopies::OpenPath(const v1::GrantRecord& record,
                                 const v1::DeviceNode& node) const {
  return absl::StrCat(folder_, kOnlyForRoot, FileName(record, node));
}

std::string NodeCopies::ClosedPath(const v1::GrantRecord& record,
                                   const v1::DeviceNode& node) const {
  return folder_ + FileName(record, node);
}

absl::Status NodeCopies::Make(const v1::GrantRecord& record) const {
  for (const v1::Attachment& attachment : record.status().attachments()) {
    for (const v1::DeviceNode& node : attachment.nodes()) {
      if (!IsNeeded(record, node.path())) continue;
      for (const auto& [path, mode] :
           {std::pair(ClosedPath(record, node), mode_t{0}),
            std::pair(OpenPath(record, node), kDeviceNodeMode)}) {
        if ((mknod(path.c_str(), S_IFCHR,
                   makedev(node.major(), node.minor())) != 0 &&
             errno != EEXIST) ||
            chmod(path.c_str(), mode) != 0)
          return ErrnoStatus(
              absl::StrCat("copy ", Printable(node.path()),
                           " for a pod with hostUsers: false, which takes a "
                           "rootful node and copyDeviceNodes"));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status NodeCopies::Remove(const std::string& grant_name) const {
  if (folder_.empty()) return absl::OkStatus();
  for (const std::string& folder : {folder_ + kOnlyForRoot, folder_}) {
    for (const std::string& name : ListDirectory(folder)) {
      if (name.starts_with(grant_name + "."))
        RETURN_IF_ERROR(RemoveFile(absl::StrCat(folder, "/", name)));
    }
  }
  return absl::OkStatus();
}

}  // namespace drawbridge

#include "base/testing/scratch_directory.h"

#include <sys/stat.h>

#include <cstdlib>  // IWYU pragma: keep
#include <filesystem>
#include <string>
#include <system_error>

#include "base/files.h"
#include "glog/logging.h"

namespace drawbridge {

ScratchDirectory::ScratchDirectory() {
  PCHECK(mkdtemp(path_.data()) != nullptr);
  PCHECK(chmod(path_.c_str(), 0755) == 0);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchDirectory::Write(const std::string& relative,
                                    const std::string& contents) const {
  std::string path = MakeParents(relative);
  // Anyone may read it, as with the files of /etc and /sys that it stands for.
  const std::string temporary = path + ".new";
  CHECK(ReplaceFile(temporary, contents, Durability::kSurvivesKill).ok());
  PCHECK(chmod(temporary.c_str(), 0644) == 0 &&
         rename(temporary.c_str(), path.c_str()) == 0);
  return path;
}

std::string ScratchDirectory::Symlink(const std::string& relative,
                                      const std::string& target) const {
  std::string path = MakeParents(relative);
  std::filesystem::create_symlink(target, path);
  return path;
}

std::string ScratchDirectory::MakeParents(const std::string& relative) const {
  std::filesystem::create_directories(
      std::filesystem::path(Path(relative)).parent_path());
  return Path(relative);
}

}  // namespace drawbridge

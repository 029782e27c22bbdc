#ifndef DRAWBRIDGE_BASE_TESTING_SCRATCH_DIRECTORY_H_
#define DRAWBRIDGE_BASE_TESTING_SCRATCH_DIRECTORY_H_

#include <string>

namespace drawbridge {

// A folder that is removed with the object. Its path is short enough for
// sockets, and every user can enter it.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }
  std::string Path(const std::string& relative) const {
    return path_ + "/" + relative;
  }

  // These make missing folders, and return the full path.
  std::string Write(const std::string& relative,
                    const std::string& contents) const;
  std::string Symlink(const std::string& relative,
                      const std::string& target) const;

 private:
  std::string MakeParents(const std::string& relative) const;

  std::string path_ = "/tmp/drawbridge-test.XXXXXX";
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_TESTING_SCRATCH_DIRECTORY_H_

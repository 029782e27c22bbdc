#ifndef DRAWBRIDGE_BASE_FOLDER_WATCH_H_
#define DRAWBRIDGE_BASE_FOLDER_WATCH_H_

#include <string>

#include "base/unique_fd.h"

namespace drawbridge {

// Tells when entries come, go or change their mode in some folders. The
// kernel's own hot-plug events do not reach a rootless node, but its device
// nodes come and go.
class FolderWatch {
 public:
  FolderWatch();

  // A folder that is not there is passed over, so add it again after a change.
  void Add(const std::string& folder) const;

  // Readable after a change, until Drain.
  int fd() const { return events_.get(); }

  // Whether anything has changed since the last call.
  bool Drain() const;

 private:
  UniqueFd events_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_FOLDER_WATCH_H_

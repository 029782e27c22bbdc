#include "base/folder_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <string>

#include "base/status.h"

namespace drawbridge {

FolderWatch::FolderWatch() : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (!events_.valid())
    LogIfError(ErrnoStatus("inotify"), "new devices may be noticed late");
}

void FolderWatch::Add(const std::string& folder) const {
  inotify_add_watch(fd(), folder.c_str(),
                    IN_CREATE | IN_DELETE | IN_ATTRIB | IN_MOVE | IN_ONLYDIR);
}

bool FolderWatch::Drain() const {
  bool has_changed = false;
  for (std::array<char, 4096> events;
       read(fd(), events.data(), events.size()) > 0;)
    has_changed = true;
  return has_changed;
}

}  // namespace drawbridge

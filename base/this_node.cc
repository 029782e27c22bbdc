#include "base/this_node.h"

#include <unistd.h>

#include <array>
#include <string>

#include "absl/strings/ascii.h"
#include "base/files.h"

namespace drawbridge {

std::string DefaultNodeName() {
  std::array<char, 256> name = {};
  gethostname(name.data(), name.size() - 1);
  return absl::AsciiStrToLower(name.data());
}

bool IsInUserNamespace() {
  static const bool kMapsEveryUid =
      ReadValue("/proc/self/uid_map").ends_with(" 4294967295");
  return !kMapsEveryUid;
}

}  // namespace drawbridge

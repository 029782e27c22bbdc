#include "rules/link_name.h"

#include <net/if.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

bool IsLinkName(absl::string_view name) {
  // The kernel refuses "all" and "default", which are folders of /proc/sys/net.
  return !name.empty() && name.size() < IFNAMSIZ && name != "." &&
         name != ".." && name != "all" && name != "default" &&
         std::ranges::all_of(
             name,
             [](char c) {
               return absl::ascii_isalnum(c) || absl::StrContains("-_.", c);
             });
}

}  // namespace drawbridge

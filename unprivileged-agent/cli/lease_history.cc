#include "unprivileged-agent/cli/lease_history.h"

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "google/protobuf/util/json_util.h"
#include "proto/host_helper.pb.h"
#include "unprivileged-agent/cli/lease_filter.h"

namespace drawbridge {

absl::StatusOr<std::vector<v1::Lease>> ReadLeaseHistory(
    const std::string& folder, const LeaseFilter& filter) {
  constexpr size_t kMaxFileBytes = size_t{64} << 20;
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  // A crash can leave a loan twice.
  std::map<std::tuple<int64_t, std::string, std::string>, v1::Lease> by_start;
  for (const std::string& name : ListDirectory(folder)) {
    const std::string path = absl::StrCat(folder, "/", name);
    if (struct stat file = {};
        filter.period && stat(path.c_str(), &file) == 0 &&
        absl::FromUnixSeconds(file.st_mtime + 2) < filter.period->start)
      continue;
    const absl::StatusOr<std::string> text = ReadFile(path, kMaxFileBytes);
    if (absl::IsNotFound(text.status())) continue;
    RETURN_IF_ERROR(text.status());
    for (const absl::string_view line :
         absl::StrSplit(*text, '\n', absl::SkipEmpty())) {
      v1::Lease lease;
      // A full disk can have cut a line short.
      if (!google::protobuf::util::JsonStringToMessage(std::string(line),
                                                       &lease, options)
               .ok() ||
          !filter.Matches(lease))
        continue;
      by_start[{lease.loan().start(), lease.id(),
                absl::StrJoin(lease.loan().macs(), " ")}] = lease;
    }
  }
  std::vector<v1::Lease> leases;
  leases.reserve(by_start.size());
  for (auto& [key, lease] : by_start) leases.push_back(std::move(lease));
  return leases;
}

}  // namespace drawbridge

#include "base/status.h"

#include <cerrno>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "glog/logging.h"

namespace drawbridge {

absl::Status ErrnoStatus(absl::string_view action) {
  return absl::ErrnoToStatus(errno, action);
}

absl::Status WithContext(const absl::Status& status,
                         absl::string_view context) {
  if (status.ok()) return status;
  absl::Status longer(status.code(),
                      absl::StrCat(context, ": ", status.message()));
  status.ForEachPayload([&](absl::string_view type, const absl::Cord& payload) {
    longer.SetPayload(type, payload);
  });
  return longer;
}

void LogIfError(const absl::Status& status, absl::string_view context) {
  if (!status.ok()) LOG(WARNING) << context << ": " << status.message();
}

}  // namespace drawbridge

#include "base/status.h"

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "glog/logging.h"

namespace drawbridge {

namespace {

constexpr char kSystemError[] = "drawbridge.dra/system-error";

}  // namespace

absl::Status ErrnoStatus(absl::string_view action, int error) {
  return AsSystemError(absl::ErrnoToStatus(error, action));
}

absl::Status AsSystemError(absl::Status status) {
  status.SetPayload(kSystemError, absl::Cord());
  return status;
}

absl::Status WithoutSystemCode(const absl::Status& status) {
  return status.GetPayload(kSystemError) && !absl::IsUnavailable(status)
             ? absl::InternalError(status.message())
             : status;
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

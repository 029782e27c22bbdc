#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_LOAN_HISTORY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_LOAN_HISTORY_H_

#include <string>

#include "absl/status/status.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// Appends a lease whose loan has ended to FOLDER/UID.jsonl. A full file becomes
// UID.old.jsonl, so that no user can fill the disk or push out another's loans.
absl::Status AppendToHistory(const std::string& folder, const v1::Lease& lease);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_LOAN_HISTORY_H_

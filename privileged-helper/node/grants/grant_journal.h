#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_GRANT_JOURNAL_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_GRANT_JOURNAL_H_

#include <algorithm>
#include <string>

#include "absl/status/statusor.h"
#include "base/change_signal.h"
#include "base/files.h"
#include "privileged-helper/journal/journal.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// The grants, which survive a power cut. In every record, the lists have one
// entry for each device, and the addresses parse.
class GrantJournal final : public Journal<v1::GrantRecord> {
 public:
  explicit GrantJournal(ChangeSignal* changes)
      : Journal(changes, Durability::kSurvivesPowerCut) {}

 protected:
  bool Decode(v1::GrantRecord* record) const override;
  absl::StatusOr<std::string> Encode(
      const v1::GrantRecord& record) const override;
};

inline bool IsFor(const v1::GrantRecord& record, const std::string& pod_uid) {
  return std::ranges::count(record.request().pod_uids(), pod_uid) > 0;
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_GRANT_JOURNAL_H_

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_GRANT_JOURNAL_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_GRANT_JOURNAL_H_

#include <algorithm>
#include <string>

#include "privileged-helper/journal/journal.h"
#include "proto/journal.pb.h"

namespace drawbridge {

using GrantJournal = Journal<v1::GrantRecord>;

// What all other code relies on: a record's lists have one entry for each
// device, and its addresses parse.
bool IsWholeGrant(const v1::GrantRecord& record);

inline bool IsFor(const v1::GrantRecord& record, const std::string& pod_uid) {
  return std::ranges::count(record.request().pod_uids(), pod_uid) > 0;
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_GRANT_JOURNAL_H_

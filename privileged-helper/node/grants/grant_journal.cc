#include "privileged-helper/node/grants/grant_journal.h"

#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/net_settings.h"
#include "rules/problems.h"

namespace drawbridge {

bool IsWholeGrant(const v1::GrantRecord& record) {
  Problems problems;
  for (const v1::DeviceGrant& device : record.request().devices())
    CheckNetSettings(device.net(), "", &problems);
  const int count = record.request().devices_size();
  const bool is_attached = record.status().state() == v1::GrantStatus::ATTACHED;
  return problems.empty() && record.devices_size() == count &&
         record.uses_size() == count &&
         (record.status().attachments_size() == count ||
          (!is_attached && record.status().attachments().empty()));
}

}  // namespace drawbridge

#include "privileged-helper/node/grants/grant_journal.h"

#include <string>

#include "absl/status/statusor.h"
#include "privileged-helper/journal/record_files.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/flat_device.h"
#include "rules/net_settings.h"
#include "rules/problems.h"

namespace drawbridge {

namespace {

bool IsWhole(const v1::GrantRecord& record) {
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

}  // namespace

bool GrantJournal::Decode(v1::GrantRecord* record) const {
  if (!IsWhole(*record)) return false;
  const v1::GrantRequest& request = record->request();
  for (int i = 0; i < request.devices_size(); ++i)
    *record->add_granted() = Unflatten(
        record->devices(i), request.key().family(), request.devices(i));
  record->clear_devices();
  return true;
}

absl::StatusOr<std::string> GrantJournal::Encode(
    const v1::GrantRecord& record) const {
  v1::GrantRecord stored = record;
  stored.clear_granted();
  for (const v1::Device& device : record.granted())
    *stored.add_devices() = Flatten(device);
  return EncodeRecord(stored);
}

}  // namespace drawbridge

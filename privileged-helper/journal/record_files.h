// A folder of records, one JSON file each, with a spare of each in
// FOLDER-spare. Every record's first field is a RecordHeader.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_JOURNAL_RECORD_FILES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_JOURNAL_RECORD_FILES_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/files.h"
#include "google/protobuf/message.h"

namespace drawbridge {

inline constexpr uint32_t kJournalFormatVersion = 1;

// Differs after each reboot.
const std::string& CurrentBootId();

absl::StatusOr<std::string> EncodeRecord(
    const google::protobuf::Message& record);

// A record that is about to be replaced can do without a spare.
enum class Spare : uint8_t { kWrite, kOmit };

absl::Status WriteRecord(const std::string& folder, const std::string& key,
                         const std::string& json, Durability durability,
                         Spare spare);
absl::Status RemoveRecord(const std::string& folder, const std::string& key);

// Parses each file into `record` and calls `take`, which refuses one that makes
// no sense. A damaged file is kept as "*.damaged", and its spare takes its
// place if that is whole. One that cannot be read, or is from a later release,
// is an error, since acting without it could hand a device out twice.
absl::Status ReadRecords(const std::string& folder,
                         google::protobuf::Message* record,
                         absl::FunctionRef<bool()> take);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_JOURNAL_RECORD_FILES_H_

#include "privileged-helper/journal/record_files.h"

#include <cstddef>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/files.h"
#include "base/status.h"
#include "glog/logging.h"
#include "google/protobuf/message.h"
#include "google/protobuf/util/json_util.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// About 700,000 routes of one link.
constexpr size_t kMaxRecordSize = size_t{64} << 20;

std::string RecordPath(const std::string& folder, const std::string& key) {
  return absl::StrCat(folder, "/",
                      absl::StrReplaceAll(key, {{"%", "%25"}, {"/", "%2f"}}),
                      ".json");
}

bool Parse(const std::string& json, google::protobuf::Message* message) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  message->Clear();
  return google::protobuf::util::JsonStringToMessage(json, message, options)
      .ok();
}

std::string SpareFolder(const std::string& folder) { return folder + "-spare"; }

// Returns the text of the file `name` of `folder`. DataLoss if it is damaged.
absl::StatusOr<std::string> ReadRecord(const std::string& folder,
                                       const std::string& name,
                                       google::protobuf::Message* record,
                                       absl::FunctionRef<bool()> take) {
  const std::string path = absl::StrCat(folder, "/", name);
  ASSIGN_OR_RETURN(std::string json, ReadFile(path, kMaxRecordSize));
  v1::AnyRecord start;
  const bool has_header =
      Parse(json, &start) && RecordPath(folder, start.header().key()) == path;
  if (start.header().format_version() > kJournalFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        path, " has format version ", start.header().format_version(),
        ", and this release reads up to ", kJournalFormatVersion));
  }
  if (!has_header || !Parse(json, record) || !take())
    return absl::DataLossError(path);
  return json;
}

absl::Status FallBackOnSpare(const std::string& folder, const std::string& name,
                             google::protobuf::Message* record,
                             absl::FunctionRef<bool()> take) {
  const std::string path = absl::StrCat(folder, "/", name);
  const absl::StatusOr<std::string> spare =
      ReadRecord(SpareFolder(folder), name, record, take);
  if (!absl::IsNotFound(spare.status()) && !absl::IsDataLoss(spare.status()))
    RETURN_IF_ERROR(spare.status());
  LOG(ERROR) << "setting aside the damaged journal record " << path
             << (spare.ok() ? ", and using its spare" : "");
  // A copy, so that a kill cannot leave the spare without its record.
  ASSIGN_OR_RETURN(const std::string damaged, ReadFile(path, kMaxRecordSize));
  LogIfError(ReplaceFile(path + ".damaged", damaged),
             "keep the damaged record");
  if (spare.ok()) return ReplaceFile(path, *spare);
  RETURN_IF_ERROR(RemoveFile(absl::StrCat(SpareFolder(folder), "/", name)));
  return RemoveFile(path);
}

}  // namespace

const std::string& CurrentBootId() {
  static const auto* const kBootId =
      new std::string(ReadValue("/proc/sys/kernel/random/boot_id"));
  return *kBootId;
}

absl::StatusOr<std::string> EncodeRecord(
    const google::protobuf::Message& record) {
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(record, &json).ok())
    return absl::InternalError("cannot encode a journal record");
  json += "\n";
  if (json.size() > kMaxRecordSize)
    return absl::FailedPreconditionError(
        absl::StrCat("the journal's record would be over its limit of ",
                     kMaxRecordSize, " bytes"));
  return json;
}

absl::Status WriteRecord(const std::string& folder, const std::string& key,
                         const std::string& json, Durability durability,
                         Spare spare) {
  // No spare is better than one that is out of date.
  const std::string spare_path = RecordPath(SpareFolder(folder), key);
  RETURN_IF_ERROR(RemoveFile(spare_path));
  RETURN_IF_ERROR(WithContext(
      ReplaceFile(RecordPath(folder, key), json, durability), "journal"));
  if (spare == Spare::kWrite)
    LogIfError(ReplaceFile(spare_path, json, Durability::kSurvivesKill),
               "keep a spare record");
  return absl::OkStatus();
}

absl::Status RemoveRecord(const std::string& folder, const std::string& key) {
  RETURN_IF_ERROR(RemoveFile(RecordPath(SpareFolder(folder), key)));
  return RemoveFile(RecordPath(folder, key));
}

absl::Status ReadRecords(const std::string& folder,
                         google::protobuf::Message* record,
                         absl::FunctionRef<bool()> take) {
  const std::string spares = SpareFolder(folder);
  RETURN_IF_ERROR(MakeDirectories(spares, 0700));
  for (const std::string& name : ListDirectory(spares)) {
    if (name.ends_with(".tmp"))
      RETURN_IF_ERROR(RemoveFile(absl::StrCat(spares, "/", name)));
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ReadDirectory(folder));
  for (const std::string& name : names) {
    const std::string path = absl::StrCat(folder, "/", name);
    if (name.ends_with(".tmp")) RETURN_IF_ERROR(RemoveFile(path));
    if (!name.ends_with(".json")) continue;
    const absl::Status status = ReadRecord(folder, name, record, take).status();
    RETURN_IF_ERROR(absl::IsDataLoss(status)
                        ? FallBackOnSpare(folder, name, record, take)
                        : status);
  }
  return absl::OkStatus();
}

}  // namespace drawbridge

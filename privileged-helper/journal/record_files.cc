#include "privileged-helper/journal/record_files.h"

#include <cstddef>
#include <cstdio>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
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

// Far above a link with thousands of routes.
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

// DataLoss if the file `name` of `folder` is damaged.
absl::Status ReadRecord(const std::string& folder, const std::string& name,
                        google::protobuf::Message* record) {
  const std::string path = absl::StrCat(folder, "/", name);
  const std::string json = ReadFile(path, kMaxRecordSize).value_or("");
  v1::AnyRecord start;
  const bool has_header =
      Parse(json, &start) && RecordPath(folder, start.header().key()) == path;
  if (start.header().format_version() > kJournalFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        path, " has format version ", start.header().format_version(),
        ", and this release reads up to ", kJournalFormatVersion));
  }
  return has_header && Parse(json, record) ? absl::OkStatus()
                                           : absl::DataLossError(path);
}

}  // namespace

const std::string& CurrentBootId() {
  static const auto* const kBootId =
      new std::string(ReadValue("/proc/sys/kernel/random/boot_id"));
  return *kBootId;
}

absl::Status WriteRecord(const std::string& folder, const std::string& key,
                         const google::protobuf::Message& record,
                         Outlasts outlasts) {
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(record, &json).ok())
    return absl::InternalError("cannot encode a journal record");
  json += "\n";
  RETURN_IF_ERROR(WithContext(
      ReplaceFile(RecordPath(folder, key), json, outlasts), "journal"));
  // No spare is better than one that is out of date.
  const std::string spare = RecordPath(SpareFolder(folder), key);
  RETURN_IF_ERROR(RemoveFile(spare));
  LogIfError(ReplaceFile(spare, json, Outlasts::kKill), "keep a spare record");
  return absl::OkStatus();
}

absl::Status RemoveRecord(const std::string& folder, const std::string& key) {
  RETURN_IF_ERROR(RemoveFile(RecordPath(SpareFolder(folder), key)));
  return RemoveFile(RecordPath(folder, key));
}

absl::Status ReadRecords(const std::string& folder,
                         google::protobuf::Message* record,
                         absl::FunctionRef<void()> take) {
  const std::string spares = SpareFolder(folder);
  RETURN_IF_ERROR(MakeDirectories(spares, 0700));
  for (const std::string& name : ListDirectory(spares)) {
    if (name.ends_with(".tmp"))
      RETURN_IF_ERROR(RemoveFile(absl::StrCat(spares, "/", name)));
  }
  for (const std::string& name : ListDirectory(folder)) {
    const std::string path = absl::StrCat(folder, "/", name);
    if (name.ends_with(".tmp")) RETURN_IF_ERROR(RemoveFile(path));
    if (!name.ends_with(".json")) continue;
    absl::Status status = ReadRecord(folder, name, record);
    if (absl::IsDataLoss(status)) {
      const std::string spare = absl::StrCat(spares, "/", name);
      status = ReadRecord(spares, name, record);
      LOG(ERROR) << "setting aside the damaged journal record " << path
                 << (status.ok() ? ", and using its spare" : "");
      if (rename(path.c_str(), (path + ".damaged").c_str()) != 0)
        return ErrnoStatus("rename " + path);
      RETURN_IF_ERROR(
          status.ok()
              ? ReplaceFile(path, ReadFile(spare, kMaxRecordSize).value_or(""))
              : RemoveFile(spare));
      if (!status.ok()) continue;
    }
    RETURN_IF_ERROR(status);
    take();
  }
  return absl::OkStatus();
}

}  // namespace drawbridge

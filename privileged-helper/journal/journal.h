#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_JOURNAL_JOURNAL_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_JOURNAL_JOURNAL_H_

#include <unistd.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/change_signal.h"
#include "base/files.h"
#include "base/keyed_mutex.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "privileged-helper/journal/record_files.h"

namespace drawbridge {

// Records by key, in memory and on disk. Hold Lock(key) from reading a record
// until its change is saved; the rest is safe from any thread.
template <typename Record>
class Journal {
 public:
  // Tells `changes` of each change. Records that a reboot voids need only
  // outlast a kill.
  explicit Journal(ChangeSignal* changes,
                   Durability durability = Durability::kSurvivesKill)
      : changes_(changes), durability_(durability) {}

  virtual ~Journal() = default;

  // Loads the folder, and keeps other processes out of it.
  absl::Status Open(const std::string& folder) {
    // Each record would seem to be from before a reboot.
    if (CurrentBootId().empty())
      return absl::FailedPreconditionError("cannot read the kernel's boot id");
    folder_ = folder;
    RETURN_IF_ERROR(MakeDirectories(folder, 0700));
    ASSIGN_OR_RETURN(folder_lock_, LockDirectory(folder));
    Record record;
    return ReadRecords(folder, &record, [&] {
      if (!Decode(&record)) return false;
      Keep(record);
      return true;
    });
  }

  [[nodiscard]] KeyedMutex::Unlocker Lock(const std::string& key) {
    return key_locks_.Lock(key);
  }

  [[nodiscard]] std::optional<KeyedMutex::Unlocker> TryLock(
      const std::string& key) {
    return key_locks_.TryLock(key);
  }

  std::optional<Record> Find(const std::string& key) const {
    absl::MutexLock lock(&mutex_);
    auto found = records_.find(key);
    return found == records_.end() ? std::nullopt
                                   : std::optional(found->second);
  }

  // `visit` must not use the journal.
  void ForEach(absl::FunctionRef<void(const Record&)> visit) const {
    absl::MutexLock lock(&mutex_);
    for (const auto& [key, record] : records_) visit(record);
  }

  std::vector<std::string> KeysWhere(
      absl::FunctionRef<bool(const Record&)> wanted) const {
    std::vector<std::string> keys;
    ForEach([&](const Record& record) {
      if (wanted(record)) keys.push_back(record.header().key());
    });
    return keys;
  }

  // For an intent: nothing changes unless it is on disk.
  absl::Status Save(Record* record, Spare spare = Spare::kWrite) {
    RETURN_IF_ERROR(Write(record, spare));
    Keep(*record);
    return absl::OkStatus();
  }

  // For progress that a restart can work out again, so that a full disk does
  // not keep a device from coming back.
  void SaveBestEffort(Record* record) {
    LogIfError(Write(record, Spare::kWrite), "carrying on from memory");
    Keep(*record);
  }

  // Changes only the memory, for a record that a restart can do without.
  void Keep(const Record& record) {
    absl::MutexLock lock(&mutex_);
    records_[record.header().key()] = record;
    changes_->Notify();
  }

  absl::Status Erase(const std::string& key) {
    RETURN_IF_ERROR(RemoveRecord(folder_, key));
    // Nobody would erase again a record that a power cut had brought back.
    if (durability_ == Durability::kSurvivesPowerCut &&
        fdatasync(folder_lock_.get()) != 0)
      return ErrnoStatus("journal: sync the folder");
    absl::MutexLock lock(&mutex_);
    records_.erase(key);
    changes_->Notify();
    return absl::OkStatus();
  }

 protected:
  // For a record that is stored in another shape than it is used in. One that
  // Decode refuses counts as damaged.
  virtual bool Decode(Record* /*record*/) const { return true; }
  virtual absl::StatusOr<std::string> Encode(const Record& record) const {
    return EncodeRecord(record);
  }

 private:
  absl::Status Write(Record* record, Spare spare) {
    record->mutable_header()->set_format_version(kJournalFormatVersion);
    record->mutable_header()->set_boot_id(CurrentBootId());
    ASSIGN_OR_RETURN(const std::string json, Encode(*record));
    return WriteRecord(folder_, record->header().key(), json, durability_,
                       spare);
  }

  ChangeSignal* changes_;
  const Durability durability_;
  std::string folder_;
  UniqueFd folder_lock_;
  KeyedMutex key_locks_;
  mutable absl::Mutex mutex_;
  std::map<std::string, Record> records_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_JOURNAL_JOURNAL_H_

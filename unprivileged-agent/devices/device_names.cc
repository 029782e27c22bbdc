#include "unprivileged-agent/devices/device_names.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr int kNamesFormatVersion = 1;

// "ID", or "SHARE#ID". No id starts with a digit.
std::string StoredId(const DeviceRef& device) {
  return device.share == 0 ? device.id
                           : absl::StrCat(device.share, "#", device.id);
}

}  // namespace

absl::Status DeviceNames::Open(const std::string& file) {
  file_ = file;
  absl::StatusOr<std::string> text = ReadFile(file, 16 * kMaxFileSize);
  if (absl::IsNotFound(text.status())) return absl::OkStatus();
  RETURN_IF_ERROR(text.status());
  const absl::StatusOr<Json> stored = ParseJson(*text);
  LogIfError(stored.status(),
             "naming devices afresh, since " + file + " is damaged");
  if (!stored.ok()) {
    LogIfError(ReplaceFile(file + ".damaged", *text), "keep the damaged names");
    return absl::OkStatus();
  }
  if (NumberAt(*stored, "formatVersion") > kNamesFormatVersion)
    return absl::FailedPreconditionError(file + " is from a later release");
  absl::MutexLock lock(&mutex_);
  for (const auto& entry : JsonAt(*stored, "names").items()) {
    if (IsDnsLabel(entry.key()))
      id_by_name_[entry.key()] = TextAt(entry.value(), "");
  }
  return absl::OkStatus();
}

void DeviceNames::Assign(std::vector<Offer>* offers) {
  absl::MutexLock lock(&mutex_);
  std::map<std::string, std::string> name_by_id;
  for (const auto& [name, id] : id_by_name_) name_by_id[id] = name;
  std::set<std::string> present;
  for (Offer& offer : *offers) {
    const std::string id = StoredId(offer.device);
    present.insert(id);
    if (auto known = name_by_id.find(id); known != name_by_id.end()) {
      offer.name = known->second;
      continue;
    }
    offer.name = ValidDeviceName(offer.name);
    while (!id_by_name_.emplace(offer.name, id).second)
      offer.name =
          ValidDeviceName(absl::StrCat(offer.name, "-", StableHash(id)));
    is_saved_ = false;
  }
  if (id_by_name_.size() > present.size() + kMaxAbsent)
    std::erase_if(id_by_name_, [&](const auto& entry) {
      return !present.contains(entry.second);
    });
  if (is_saved_ || file_.empty()) return;
  const absl::Status status =
      ReplaceFile(file_, DumpJson({{"formatVersion", kNamesFormatVersion},
                                   {"names", id_by_name_}}));
  LogIfError(status, "device names may change at the next start");
  is_saved_ = status.ok();
}

bool DeviceNames::Knows(const DeviceRef& device) const {
  absl::MutexLock lock(&mutex_);
  return std::ranges::count(id_by_name_ | std::views::values,
                            StoredId(device)) > 0;
}

std::optional<DeviceRef> DeviceNames::Find(const std::string& name) const {
  absl::MutexLock lock(&mutex_);
  auto found = id_by_name_.find(name);
  if (found == id_by_name_.end()) return std::nullopt;
  const std::string& id = found->second;
  const size_t mark = id.find('#');
  uint32_t share = 0;
  if (mark == std::string::npos ||
      !absl::SimpleAtoi(id.substr(0, mark), &share))
    return DeviceRef{id};
  return DeviceRef{id.substr(mark + 1), share};
}

}  // namespace drawbridge

#include "privileged-helper/grants/grant_book.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/link_settings.h"
#include "base/problems.h"
#include "base/status.h"
#include "base/text.h"
#include "google/protobuf/util/message_differencer.h"
#include "privileged-helper/discovery/node_rules.h"
#include "privileged-helper/grants/cdi_specs.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// A uid goes into file names, CDI names and variable names.
bool IsUid(const std::string& text) { return IsDnsLabel(text); }

absl::Status CheckGrantKey(const v1::GrantKey& key) {
  if (key.family() != v1::FAMILY_NET)
    return absl::InvalidArgumentError("unknown device family");
  if (!IsUid(key.claim_uid()))
    return absl::InvalidArgumentError(Quoted(key.claim_uid()) +
                                      " is not a claim's uid");
  return absl::OkStatus();
}

bool HaveSameDevices(const v1::GrantRequest& a, const v1::GrantRequest& b) {
  return std::ranges::equal(a.devices(), b.devices(),
                            google::protobuf::util::MessageDifferencer::Equals);
}

}  // namespace

v1::DeviceList GrantBook::Devices() const {
  std::map<std::string, v1::Device> by_id;
  journal_->ForEach([&](const v1::GrantRecord& record) {
    for (const v1::Device& device : record.devices())
      by_id[device.id()] = device;
  });
  for (v1::Device& device : links_->Devices()) {
    ApplyNodeRules(config_.net(), &device);
    if (device.withheld().empty()) by_id.emplace(device.id(), device);
  }
  v1::DeviceList list;
  for (auto& [id, device] : by_id) *list.add_devices() = std::move(device);
  return list;
}

v1::GrantList GrantBook::Grants() const {
  v1::GrantList list;
  journal_->ForEach([&](const v1::GrantRecord& record) {
    v1::GrantStatus* status = list.add_grants();
    *status = record.status();
    *status->mutable_key() = record.request().key();
    status->set_note(record.request().note());
  });
  return list;
}

absl::Status GrantBook::Check(const v1::GrantRequest& request) const {
  RETURN_IF_ERROR(CheckGrantKey(request.key()));
  if (request.devices().empty() || request.devices_size() > kMaxDevices ||
      request.pod_uids().empty() || request.pod_uids_size() > kMaxPods ||
      request.note().size() > kMaxNoteSize) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a grant takes 1 to ", kMaxDevices, " devices, 1 to ", kMaxPods,
        " pods, and a note of up to ", kMaxNoteSize, " bytes"));
  }
  Problems problems;
  if (!std::ranges::all_of(request.pod_uids(), IsUid))
    problems.Add("pods", "not a pod's uid");
  std::set<std::string> ids;
  std::set<std::string> names;
  for (const v1::DeviceGrant& device : request.devices()) {
    CheckLinkSettings(device.link(), "", &problems);
    CheckClaimLimits(device.link(), config_.net().claim_limits(), &problems);
    if (!ids.insert(device.device_id()).second)
      problems.Add("devices", Quoted(device.device_id()) + " is given twice");
    const std::string& name = device.link().interface().name();
    if (!name.empty() && !names.insert(name).second)
      problems.Add("interface.name",
                   "two links cannot both be named " + Quoted(name));
  }
  return problems.ToStatus();
}

absl::StatusOr<v1::GrantRecord> GrantBook::Enter(
    const v1::GrantRequest& request) {
  absl::MutexLock lock(&entry_mutex_);
  std::map<std::string, std::string> claim_by_device;
  journal_->ForEach([&](const v1::GrantRecord& other) {
    for (const v1::Device& device : other.devices())
      claim_by_device[device.id()] = other.request().key().claim_uid();
  });
  const v1::DeviceList offered = Devices();

  v1::GrantRecord record;
  record.mutable_header()->set_key(GrantName(request.key()));
  *record.mutable_request() = request;
  record.mutable_status()->set_since(absl::ToUnixSeconds(absl::Now()));
  for (const v1::DeviceGrant& wanted : request.devices()) {
    const std::string& id = wanted.device_id();
    // After a forced deletion, the scheduler runs ahead of the kubelet.
    if (claim_by_device.contains(id))
      return absl::AbortedError(
          absl::StrCat(Quoted(id), " is still held by the claim with uid ",
                       claim_by_device[id]));
    auto device = std::ranges::find(offered.devices(), id, &v1::Device::id);
    if (device == offered.devices().end())
      return absl::NotFoundError(Quoted(id) + " is not on offer on this node");
    *record.add_devices() = *device;
  }
  RETURN_IF_ERROR(journal_->Save(&record));
  return record;
}

absl::StatusOr<v1::GrantResponse> GrantBook::Grant(
    const v1::GrantRequest& request) {
  RETURN_IF_ERROR(Check(request));
  const std::string name = GrantName(request.key());
  auto lock = journal_->Lock(name);
  std::optional<v1::GrantRecord> record = journal_->Find(name);
  if (record) {
    if (!HaveSameDevices(record->request(), request))
      return absl::FailedPreconditionError(
          "the claim already has a grant, with other devices or settings");
    *record->mutable_request() = request;
    RETURN_IF_ERROR(journal_->Save(&*record));
    if (!record->has_sandbox()) RETURN_IF_ERROR(links_->Reserve(*record));
  } else {
    ASSIGN_OR_RETURN(record, Enter(request));
    if (absl::Status status = links_->Reserve(*record); !status.ok()) {
      LogIfError(End(*std::move(record)), "undo a failed grant");
      return status;
    }
  }
  // The pod's sandbox may be running already. A failure shows in the status.
  attachments_->Converge(name).IgnoreError();

  v1::GrantResponse response;
  for (int i = 0; i < request.devices_size(); ++i)
    response.add_cdi_device_ids(CdiDeviceId(request.key(), i));
  return response;
}

absl::Status GrantBook::Revoke(const v1::GrantKey& key) {
  RETURN_IF_ERROR(CheckGrantKey(key));
  auto lock = journal_->Lock(GrantName(key));
  std::optional<v1::GrantRecord> record = journal_->Find(GrantName(key));
  return record ? End(*std::move(record)) : absl::OkStatus();
}

absl::Status GrantBook::End(v1::GrantRecord record) {
  RETURN_IF_ERROR(attachments_->Withdraw(&record));
  RETURN_IF_ERROR(links_->Release(record));
  return journal_->Erase(record.header().key());
}

}  // namespace drawbridge

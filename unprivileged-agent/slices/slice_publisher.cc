#include "unprivileged-agent/slices/slice_publisher.h"

#include <malloc.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "glog/logging.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {
namespace {

std::string SlicePath(const std::string& name) {
  return absl::StrCat(kSlicesPath, "/", UrlEscape(name));
}

}  // namespace

SlicePublisher::SlicePublisher(ApiClient* client, std::string driver,
                               std::string node_name,
                               std::function<void()> on_new_server)
    : client_(client),
      on_new_server_(std::move(on_new_server)),
      pool_{.driver = std::move(driver), .node_name = std::move(node_name)},
      writer_([this](const std::stop_token& stop) { Run(stop); }) {}

void SlicePublisher::SetDevices(
    const std::vector<Json>& devices,
    std::map<std::string, std::string> annotations) {
  std::vector<DeviceText> texts;
  texts.reserve(devices.size());
  for (const Json& device : devices)
    texts.push_back({TextAt(device, "name"), DumpJson(device)});
  absl::MutexLock lock(&mutex_);
  if (devices_ == texts && annotations_ == annotations) return;
  annotations_ = std::move(annotations);
  devices_ = std::move(texts);
  changes_.Notify();
}

absl::StatusOr<Json> SlicePublisher::FindDevice(const std::string& pool,
                                                const std::string& name) const {
  const bool is_own = pool == pool_.node_name;
  if (absl::MutexLock lock(&mutex_); is_own && devices_) {
    if (auto found = std::ranges::find(*devices_, name, &DeviceText::name);
        found != devices_->end())
      return ParseJson(found->json);
  }
  ASSIGN_OR_RETURN(
      const ObjectList slices,
      client_->List(
          {kSlicesPath, absl::StrCat("spec.driver=", pool_.driver,
                                     ",spec.nodeName=", is_own ? pool : "")}));
  for (const Json& slice : slices.items) {
    if (TextAt(slice, "spec.pool.name") != pool) continue;
    for (const Json& device : ListAt(slice, "spec.devices")) {
      if (TextAt(device, "name") == name) return device;
    }
  }
  return Json();
}

std::map<std::string, bool> SlicePublisher::dropped_fields() const {
  absl::MutexLock lock(&mutex_);
  return dropped_fields_;
}

void SlicePublisher::OnSlicesListed() {
  const bool is_again = std::exchange(has_listed_, true);
  if (is_again) on_new_server_();
  absl::MutexLock lock(&mutex_);
  for (auto& [field, is_dropped] : dropped_fields_) is_dropped &= !is_again;
  watch_restarted_ = true;
  changes_.Notify();
}

void SlicePublisher::OnSliceEvent(const std::string& type, const Json& slice) {
  if (TextAt(slice, "spec.driver") != pool_.driver) return;
  absl::MutexLock lock(&mutex_);
  sightings_.push_back({TextAt(slice, "metadata.name"),
                        TextAt(slice, "metadata.resourceVersion"),
                        type == "DELETED"});
  changes_.Notify();
}

void SlicePublisher::Run(const std::stop_token& stop) {
  Backoff backoff(absl::Milliseconds(20), absl::Seconds(15));
  uint64_t seen = 0;
  while (changes_.Wait(&seen, absl::InfiniteDuration(), stop)) {
    const absl::Status status = Sync();
    if (status.ok()) {
      backoff.Reset();
      // Slices as JSON are by far the most that the agent ever allocates.
      malloc_trim(0);
      continue;
    }
    // The write may have happened all the same.
    known_.reset();
    is_current_ = false;
    if (!stop.stop_requested())
      LogIfError(status, "publish the devices of " + pool_.driver);
    SleepUnlessStopped(backoff.Next(), stop);
    seen = 0;
  }
}

bool SlicePublisher::IsNews(const Sighting& sighting) const {
  auto found = known_->find(sighting.name);
  if (found == known_->end()) return !sighting.deleted;
  // Versions are decimal numbers that only grow.
  const std::string& version = found->second.version;
  return std::pair(sighting.version.size(), sighting.version) >
         std::pair(version.size(), version);
}

absl::Status SlicePublisher::Reload() {
  // A Node that was made anew has another uid, and the old one's slices go.
  ASSIGN_OR_RETURN(const Json node,
                   client_->Get("/api/v1/nodes/" + UrlEscape(pool_.node_name)));
  pool_.node_uid = TextAt(node, "metadata.uid");
  ASSIGN_OR_RETURN(
      const ObjectList list,
      client_->List(
          {kSlicesPath, absl::StrCat("spec.driver=", pool_.driver,
                                     ",spec.nodeName=", pool_.node_name)}));
  known_.emplace();
  for (const Json& slice : list.items) Remember(slice);
  return absl::OkStatus();
}

void SlicePublisher::Remember(const Json& slice) {
  (*known_)[TextAt(slice, "metadata.name")] = {
      TextAt(slice, "metadata.resourceVersion"), DumpJson(slice)};
}

absl::Status SlicePublisher::Sync() {
  std::vector<Json> devices;
  {
    absl::MutexLock lock(&mutex_);
    const bool restarted = std::exchange(watch_restarted_, false);
    if (known_ &&
        (restarted ||
         std::ranges::any_of(sightings_, [this](const Sighting& sighting) {
           return IsNews(sighting);
         })))
      known_.reset();
    sightings_.clear();
    if (!devices_) return absl::OkStatus();
    pool_.annotations = annotations_;
    for (const DeviceText& text : *devices_) {
      Json& device = devices.emplace_back(ParseJson(text.json).value());
      for (const auto& [field, is_dropped] : dropped_fields_) {
        if (is_dropped) device.erase(field);
      }
    }
  }
  if (!known_) RETURN_IF_ERROR(Reload());
  auto is_tainted = [](const Json& device) {
    return device.contains("taints");
  };
  const bool has_taints = std::ranges::any_of(devices, is_tainted);
  if (claims_for_all_ && claims_for_all_->have_their_turn())
    std::erase_if(devices, is_tainted);

  SlicesByName existing;
  for (const auto& [name, text] : *known_) {
    ASSIGN_OR_RETURN(existing[name], ParseJson(text.json));
  }
  const SlicePlan plan = PlanSlices(pool_, devices, existing, generation_);
  for (const std::string& name : plan.to_delete) {
    RETURN_IF_ERROR(client_->Delete(SlicePath(name), existing.at(name)));
    known_->erase(name);
  }
  for (const Json& slice : plan.to_write) RETURN_IF_ERROR(Write(slice));
  generation_ = plan.generation;
  WatchClaimsIf(has_taints && !dropped_fields()["taints"]);
  is_current_ = true;
  return absl::OkStatus();
}

void SlicePublisher::WatchClaimsIf(bool has_taints) {
  if (!has_taints) {
    claims_for_all_.reset();
  } else if (!claims_for_all_) {
    claims_for_all_.emplace(client_, pool_, &changes_);
  }
}

absl::Status SlicePublisher::Write(const Json& slice) {
  const std::string name = TextAt(slice, "metadata.name");
  ASSIGN_OR_RETURN(const Json stored,
                   known_->contains(name)
                       ? client_->Replace(SlicePath(name), slice)
                       : client_->Create(kSlicesPath, slice));

  // The server silently drops a field whose gate is off. Asking for it again
  // would be a write that never ends.
  const Json::array_t& sent = ListAt(slice, "spec.devices");
  const Json::array_t& kept = ListAt(stored, "spec.devices");
  absl::MutexLock lock(&mutex_);
  for (size_t i = 0; i < std::min(sent.size(), kept.size()); ++i) {
    for (const auto& field : sent[i].items()) {
      if (kept[i].contains(field.key()) ||
          std::exchange(dropped_fields_[field.key()], true))
        continue;
      LOG(WARNING) << "this cluster drops the device field \"" << field.key()
                   << "\" of " << pool_.driver
                   << ", since its feature gate is off; going on without it";
    }
  }
  Remember(stored);
  return absl::OkStatus();
}

void FollowNodeSlices(ApiClient* client, const std::string& node_name,
                      const std::vector<SlicePublisher*>& publishers,
                      const std::stop_token& stop) {
  client->Follow(
      {kSlicesPath, "spec.nodeName=" + node_name},
      [&](const ObjectList&) {
        for (SlicePublisher* publisher : publishers)
          publisher->OnSlicesListed();
      },
      [&](const std::string& type, const Json& slice) {
        for (SlicePublisher* publisher : publishers)
          publisher->OnSliceEvent(type, slice);
      },
      stop);
}

}  // namespace drawbridge

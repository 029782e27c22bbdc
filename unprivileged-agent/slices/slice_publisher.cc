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
      writer_([this](const std::stop_token& stop) { Run(stop); }),
      watcher_([this](const std::stop_token& stop) { Watch(stop); }) {}

void SlicePublisher::SetDevices(std::vector<Json> devices) {
  absl::MutexLock lock(&mutex_);
  devices_ = std::move(devices);
  changes_.Notify();
}

absl::StatusOr<Json> SlicePublisher::FindDevice(const std::string& pool,
                                                const std::string& name) const {
  auto find_in = [&](const std::vector<Json>& devices) {
    auto found = std::ranges::find(devices, name, [](const Json& device) {
      return TextAt(device, "name");
    });
    return found == devices.end() ? Json() : *found;
  };
  const bool is_own = pool == pool_.node_name;
  {
    absl::MutexLock lock(&mutex_);
    if (is_own && devices_) {
      if (Json device = find_in(*devices_); !device.is_null()) return device;
    }
  }
  ASSIGN_OR_RETURN(
      const ObjectList slices,
      client_->List(
          {kSlicesPath, absl::StrCat("spec.driver=", pool_.driver,
                                     ",spec.nodeName=", is_own ? pool : "")}));
  for (const Json& slice : slices.items) {
    if (Json device = find_in(ListAt(slice, "spec.devices"));
        !device.is_null() && TextAt(slice, "spec.pool.name") == pool)
      return device;
  }
  return Json();
}

std::map<std::string, bool> SlicePublisher::dropped_fields() const {
  absl::MutexLock lock(&mutex_);
  return dropped_fields_;
}

Collection SlicePublisher::OwnSlices() const {
  return {kSlicesPath, absl::StrCat("spec.driver=", pool_.driver,
                                    ",spec.nodeName=", pool_.node_name)};
}

void SlicePublisher::Watch(const std::stop_token& stop) {
  bool has_listed = false;
  client_->Follow(
      OwnSlices(),
      [&](const ObjectList&) {
        const bool is_again = std::exchange(has_listed, true);
        if (is_again) on_new_server_();
        absl::MutexLock lock(&mutex_);
        for (auto& [field, is_dropped] : dropped_fields_)
          is_dropped &= !is_again;
        watch_restarted_ = true;
        changes_.Notify();
      },
      [this](const std::string& type, const Json& slice) {
        absl::MutexLock lock(&mutex_);
        sightings_.push_back({TextAt(slice, "metadata.name"),
                              TextAt(slice, "metadata.resourceVersion"),
                              type == "DELETED"});
        changes_.Notify();
      },
      stop);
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
  const std::string version = TextAt(found->second, "metadata.resourceVersion");
  return std::pair(sighting.version.size(), sighting.version) >
         std::pair(version.size(), version);
}

absl::Status SlicePublisher::Reload() {
  // A Node that was made anew has another uid, and the old one's slices go.
  ASSIGN_OR_RETURN(const Json node,
                   client_->Get("/api/v1/nodes/" + UrlEscape(pool_.node_name)));
  pool_.node_uid = TextAt(node, "metadata.uid");
  ASSIGN_OR_RETURN(ObjectList list, client_->List(OwnSlices()));
  known_.emplace();
  for (Json& slice : list.items) {
    const std::string name = TextAt(slice, "metadata.name");
    (*known_)[name] = std::move(slice);
  }
  return absl::OkStatus();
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
    devices = *devices_;
    for (Json& device : devices) {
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

  const SlicePlan plan = PlanSlices(pool_, devices, *known_, generation_);
  for (const std::string& name : plan.to_delete) {
    RETURN_IF_ERROR(client_->Delete(SlicePath(name), known_->at(name)));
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
  ASSIGN_OR_RETURN(Json stored, known_->contains(name)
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
  (*known_)[name] = std::move(stored);
  return absl::OkStatus();
}

}  // namespace drawbridge

#include "unprivileged-agent/slices/slice_publisher.h"

#include <malloc.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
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
                               std::string node_name)
    : client_(client),
      pool_{.driver = std::move(driver), .node_name = std::move(node_name)},
      writer_([this](const std::stop_token& stop) { Run(stop); }),
      watcher_([this](const std::stop_token& stop) { Watch(stop); }) {}

void SlicePublisher::SetDevices(std::vector<Json> devices) {
  absl::MutexLock lock(&mutex_);
  devices_ = std::move(devices);
  changes_.Notify();
}

std::set<std::string> SlicePublisher::dropped_fields() const {
  absl::MutexLock lock(&mutex_);
  return dropped_fields_;
}

Collection SlicePublisher::OwnSlices() const {
  return {kSlicesPath, absl::StrCat("spec.driver=", pool_.driver,
                                    ",spec.nodeName=", pool_.node_name)};
}

void SlicePublisher::Watch(const std::stop_token& stop) {
  client_->Follow(
      OwnSlices(),
      [this](const ObjectList&) {
        absl::MutexLock lock(&mutex_);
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
      for (const std::string& field : dropped_fields_) device.erase(field);
    }
  }
  if (!known_) RETURN_IF_ERROR(Reload());

  const SlicePlan plan = PlanSlices(pool_, devices, *known_, generation_);
  for (const std::string& name : plan.to_delete) {
    RETURN_IF_ERROR(client_->Delete(SlicePath(name), known_->at(name)));
    known_->erase(name);
  }
  for (const Json& slice : plan.to_write) RETURN_IF_ERROR(Write(slice));
  generation_ = plan.generation;
  is_current_ = true;
  return absl::OkStatus();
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
          !dropped_fields_.insert(field.key()).second)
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

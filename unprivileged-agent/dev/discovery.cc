#include "unprivileged-agent/dev/discovery.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "google/protobuf/util/message_differencer.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "rules/problems.h"
#include "unprivileged-agent/dev/built_in_handlers.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/handler_query.h"
#include "unprivileged-agent/dev/instance.h"
#include "unprivileged-agent/dev/report.h"
#include "unprivileged-agent/dev/uevents.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"
#include "unprivileged-agent/kube/watch_cache.h"

namespace drawbridge {
namespace {

// For changes that send no event: a Secret, or a rootless node's device that
// has no node.
constexpr absl::Duration kRescanInterval = absl::Seconds(30);

// How long a start waits for slow handlers before it offers the other devices.
constexpr absl::Duration kTimeToStart = absl::Seconds(3);

bool Selects(const Configuration& configuration, const Json& node) {
  const Json& labels = JsonAt(node, "metadata.labels");
  return std::ranges::all_of(configuration.node_selector,
                             [&](const auto& entry) {
                               return labels.contains(entry.first) &&
                                      labels[entry.first] == entry.second;
                             });
}

}  // namespace

Discovery::Discovery(Options options, ApiClient* api)
    : options_(std::move(options)),
      api_(api),
      handlers_(options_.handlers_directory, options_.handlers_file,
                &changes_) {}

void Discovery::OnDevices(const v1::Inventory& list) {
  NodesByPath nodes;
  for (const v1::DeviceNodePool::Entry& entry : list.nodes().entries())
    nodes[entry.path()] = entry.target();
  absl::MutexLock lock(&mutex_);
  if (std::exchange(nodes_, nodes) == nodes) return;
  needs_rescan_ = true;
  changes_.Notify();
}

void Discovery::OnGrants(const v1::GrantList& list) {
  std::vector<v1::DeviceGrant> held;
  for (const v1::GrantStatus& grant : list.grants()) {
    if (grant.key().family() == v1::FAMILY_DEV)
      held.insert(held.end(), grant.devices().begin(), grant.devices().end());
  }
  absl::MutexLock lock(&mutex_);
  if (!held_ ||
      !std::ranges::equal(held, *held_,
                          google::protobuf::util::MessageDifferencer::Equals))
    changes_.Notify();
  held_ = std::move(held);
}

bool Discovery::has_result() const {
  absl::MutexLock lock(&mutex_);
  return instances_.has_value() && held_.has_value();
}

std::vector<Instance> Discovery::Instances() const {
  absl::MutexLock lock(&mutex_);
  return instances_.value_or(std::vector<Instance>());
}

std::vector<Offer> Discovery::Offers() const {
  absl::MutexLock lock(&mutex_);
  return instances_ && held_ ? LocalOffers(*instances_, *held_, Sysfs())
                             : std::vector<Offer>();
}

void Discovery::Refresh(const Configuration& configuration,
                        const NodesByPath& nodes, bool is_stale, Known* known,
                        bool* is_awaited) {
  if (configuration.is_built_in()) {
    if (is_stale)
      known->finding = configuration.handler == kUdevHandler
                           ? FindByUdevRules(configuration, "")
                           : FindByPaths(configuration, nodes);
    return;
  }
  if (is_stale || !known->query) {
    const absl::StatusOr<v0::Query> query =
        MakeHandlerQuery(configuration, api_, options_.name_space);
    if (query.ok()) known->query = *query;
    // An API server that is away takes no device with it.
    if (!query.ok() && !(absl::IsUnavailable(query.status()) && known->query)) {
      *known = {.version = known->version,
                .finding = Finding{.error = query.status()}};
      return;
    }
  }
  std::optional<Finding> finding =
      handlers_.Ask(configuration.name, configuration.handler, *known->query);
  *is_awaited |= !finding;
  if (finding) known->finding = std::move(finding);
}

bool Discovery::Pass(const std::vector<Json>& objects, const Json& node,
                     bool is_rescan) {
  NodesByPath nodes;
  {
    absl::MutexLock lock(&mutex_);
    if (!nodes_) return true;
    nodes = *nodes_;
  }
  first_pass_ = std::min(first_pass_, absl::Now());
  const DevLimits limits{
      options_.config, [&](const std::string& path) {
        return nodes.contains(path) ? std::optional(nodes[path]) : std::nullopt;
      }};
  std::map<std::string, Known> before = std::exchange(known_, {});
  std::set<std::string> asking;
  std::vector<Instance> instances;
  Json outcomes = Json::object();
  bool is_awaited = false;
  for (const Json& object : objects) {
    // The controller tells the user of these.
    Problems problems;
    const Configuration configuration = ReadConfiguration(object, &problems);
    if (!problems.empty() || !Selects(configuration, node)) continue;
    Known& known = known_[configuration.name] =
        std::move(before[configuration.name]);
    const bool is_edited =
        std::exchange(known.version, VersionOf(object)) != VersionOf(object);
    Refresh(configuration, nodes, is_rescan || is_edited, &known, &is_awaited);
    if (!configuration.is_built_in() && known.query)
      asking.insert(configuration.name);
    Finding finding = known.finding.value_or(Finding());
    AddInstances(configuration, limits, options_.node_name, &finding,
                 &instances);
    outcomes[configuration.name] = ReportedOutcome(object, finding);
  }
  handlers_.KeepOnly(asking);
  absl::MutexLock lock(&mutex_);
  if (is_awaited && !instances_ && absl::Now() - first_pass_ < kTimeToStart)
    return false;
  report_ = ReportSpec(node, outcomes, instances);
  instances_ = std::move(instances);
  return !is_awaited;
}

absl::Status Discovery::Report(const Json& node, bool is_rescan) {
  const bool is_empty = JsonAt(report_, "configurations").empty();
  if (report_.is_null() || (report_ == reported_ && (is_empty || !is_rescan)))
    return absl::OkStatus();
  const std::string path = absl::StrCat(kDrawbridgeApi, "/discoveryreports/",
                                        UrlEscape(options_.node_name));
  const absl::StatusOr<Json> stored = api_->Get(path);
  // A cluster without our resources has no configuration either.
  if (!absl::IsNotFound(stored.status()) &&
      !absl::IsPermissionDenied(stored.status()))
    RETURN_IF_ERROR(stored.status());
  Json spec = report_;
  for (const auto& [name, known] : known_) {
    if (stored.ok() && !known.finding) KeepReported(name, *stored, &spec);
  }
  if (stored.ok() ? JsonAt(*stored, "spec") != spec : !is_empty) {
    const Json owner =
        OwnedByNode(options_.node_name, TextAt(node, "metadata.uid"));
    RETURN_IF_ERROR(api_->Apply(path, options_.config.driver_name(),
                                {{"apiVersion", kDrawbridgeApiVersion},
                                 {"kind", "DiscoveryReport"},
                                 {"metadata",
                                  {{"name", options_.node_name},
                                   {"ownerReferences", Json::array({owner})}}},
                                 {"spec", spec}})
                        .status());
  }
  reported_ = std::move(spec);
  return absl::OkStatus();
}

void Discovery::Run(const std::function<void()>& on_pass,
                    const std::stop_token& stop) {
  if (!options_.handlers_directory.empty())
    LogIfError(handlers_.Listen(),
               "no external discovery handler can register");
  const WatchCache configurations(
      api_, {absl::StrCat(kDrawbridgeApi, "/discoveryconfigurations")},
      &changes_);
  const WatchCache own_node(
      api_, {"/api/v1/nodes", "metadata.name=" + options_.node_name},
      &changes_);
  const std::jthread uevents(std::bind_front(FollowUevents, [this] {
    needs_rescan_ = true;
    changes_.Notify();
  }));
  absl::Time next_rescan = absl::Now() + kRescanInterval;
  bool is_settled = true;
  for (uint64_t seen = 0; !stop.stop_requested();) {
    changes_.Wait(
        &seen, is_settled ? next_rescan - absl::Now() : absl::Seconds(1), stop);
    const bool is_rescan =
        needs_rescan_.exchange(false) || absl::Now() >= next_rescan;
    if (is_rescan) next_rescan = absl::Now() + kRescanInterval;
    const std::optional<std::vector<Json>> objects = configurations.Objects();
    const std::optional<std::vector<Json>> nodes = own_node.Objects();
    if (!objects || !nodes) continue;
    const Json node = nodes->empty() ? Json() : nodes->front();
    is_settled = Pass(*objects, node, is_rescan);
    on_pass();
    const absl::Status status =
        node.is_null() ? absl::OkStatus() : Report(node, is_rescan);
    LogIfError(status, "write the node's DiscoveryReport");
    is_settled &= !absl::IsUnavailable(status);
    // One plug makes a burst of events.
    if (!objects->empty()) SleepUnlessStopped(absl::Milliseconds(100), stop);
  }
}

}  // namespace drawbridge

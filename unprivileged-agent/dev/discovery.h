#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_DISCOVERY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_DISCOVERY_H_

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "proto/akri.pb.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/external_handlers.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/instance.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Runs this node's DiscoveryConfigurations, and tells the controller the result
// in the node's DiscoveryReport. Safe from any thread.
class Discovery {
 public:
  struct Options {
    v1::DevConfig config;
    std::string node_name;
    // Drawbridge's own.
    std::string name_space;
    // Empty for no external handlers.
    std::string handlers_directory;
    std::string handlers_file;
  };

  Discovery(Options options, ApiClient* api);

  // Until stopped. Calls `on_pass` whenever the offers may have changed.
  void Run(const std::function<void()>& on_pass, const std::stop_token& stop);

  void OnDevices(const v1::Inventory& list);
  void OnGrants(const v1::GrantList& list);

  // Until then, to publish would withdraw devices that are still there.
  bool has_result() const;

  // Of the devices that only this node sees.
  std::vector<Offer> Offers() const;
  std::vector<Instance> Instances() const;

 private:
  // What is known of a configuration from earlier passes.
  struct Known {
    std::string version;
    std::optional<Finding> finding;
    std::optional<v0::Query> query;
  };

  // False if it has to be repeated soon.
  bool Pass(const std::vector<Json>& objects, const Json& node, bool is_rescan);
  void Refresh(const Configuration& configuration, const NodesByPath& nodes,
               bool is_stale, Known* known, bool* is_awaited);
  absl::Status Report(const Json& node, bool is_rescan);

  const Options options_;
  ApiClient* api_;
  ChangeSignal changes_;
  std::atomic<bool> needs_rescan_ = false;
  ExternalHandlers handlers_;
  // These four belong to Run.
  absl::Time first_pass_ = absl::InfiniteFuture();
  std::map<std::string, Known> known_;
  Json report_;
  Json reported_;
  mutable absl::Mutex mutex_;
  std::optional<NodesByPath> nodes_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::vector<v1::DeviceGrant>> held_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::vector<Instance>> instances_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_DISCOVERY_H_

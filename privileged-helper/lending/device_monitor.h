#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MONITOR_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MONITOR_H_

#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/folder_watch.h"
#include "base/sysfs.h"
#include "base/unique_fd.h"
#include "privileged-helper/discovery/survey_facts.h"
#include "privileged-helper/lending/alarm.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// A further source of facts, with events of its own.
class SurveyAddition {
 public:
  virtual ~SurveyAddition() = default;

  // Called for each survey, one at a time.
  virtual void AddFacts(std::vector<v1::Device>* devices) = 0;

  // Readable when a new survey is due, until AddFacts has run.
  virtual int fd() const = 0;
};

// Keeps a survey of this namespace current, from events.
class DeviceMonitor {
 public:
  // `addition` may be null. It rings `alarm` when the devices have changed, or
  // a namespace that it has an id for has ended.
  DeviceMonitor(SurveyOptions options, SurveyAddition* addition,
                ChangeSignal* changes, Alarm* alarm)
      : options_(std::move(options)),
        addition_(addition),
        changes_(changes),
        alarm_(alarm) {}

  // Subscribes, and takes the first survey.
  absl::Status Open();

  // Follows events until stopped, and calls `on_alarm` whenever that has rung.
  void Run(const std::stop_token& stop, absl::FunctionRef<void()> on_alarm);

  // Takes a survey now, but for the routes.
  absl::Status Refresh();

  // Takes one if the device has changed without an event.
  void Recheck(const std::string& id);

  std::vector<v1::Device> devices() const;
  std::optional<v1::Device> Find(const std::string& id) const;
  const Sysfs& sysfs() const { return options_.sysfs; }

 private:
  void DrainEvents();
  absl::Status ReadRoutes();
  // When the next survey is due, and the next reading of the routes.
  absl::Time SurveyTime() const;
  absl::Time RoutesTime() const;

  const SurveyOptions options_;
  SurveyAddition* addition_;
  ChangeSignal* changes_;
  Alarm* alarm_;
  std::optional<NetlinkSocket> link_events_;
  FolderWatch node_events_;
  // Readable when any source is.
  UniqueFd any_events_;
  // These four belong to the thread of Run.
  bool is_stale_ = false;
  bool are_routes_stale_ = false;
  absl::Time surveyed_ = absl::InfinitePast();
  absl::Time routes_rest_until_ = absl::InfinitePast();
  // Keeps an older survey from replacing a newer one. Run changes `routed_`
  // under it.
  absl::Mutex refresh_mutex_;
  RoutedLinks routed_;
  mutable absl::Mutex mutex_;
  std::vector<v1::Device> devices_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MONITOR_H_

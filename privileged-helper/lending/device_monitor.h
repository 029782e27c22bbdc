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
#include "base/change_signal.h"
#include "base/folder_watch.h"
#include "base/sysfs.h"
#include "base/unique_fd.h"
#include "privileged-helper/discovery/survey_facts.h"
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
  // `addition` may be null.
  DeviceMonitor(SurveyOptions options, SurveyAddition* addition,
                ChangeSignal* changes)
      : options_(std::move(options)), addition_(addition), changes_(changes) {}

  // Subscribes, and takes the first survey.
  absl::Status Open();

  // Follows events until stopped. Calls `on_pass` after each batch of them, and
  // at least once a second.
  void Run(const std::stop_token& stop, absl::FunctionRef<void()> on_pass);

  // Takes a survey now.
  absl::Status Refresh();

  std::vector<v1::Device> devices() const;
  std::optional<v1::Device> Find(const std::string& id) const;
  const Sysfs& sysfs() const { return options_.sysfs; }

 private:
  bool DrainEvents();
  bool HasUnwatchedPort() const;

  const SurveyOptions options_;
  SurveyAddition* addition_;
  ChangeSignal* changes_;
  std::optional<NetlinkSocket> link_events_;
  FolderWatch node_events_;
  // Readable when any source is.
  UniqueFd any_events_;
  // Keeps an older survey from replacing a newer one.
  absl::Mutex refresh_mutex_;
  mutable absl::Mutex mutex_;
  std::vector<v1::Device> devices_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MONITOR_H_

#include "settings/policy_server.h"

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/frames.h"
#include "base/status.h"
#include "base/status_fields.h"
#include "base/threads.h"
#include "glog/logging.h"
#include "inventory/scan.h"
#include "proto/child_calls.pb.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "settings/accounts.h"
#include "settings/policy_file.h"
#include "settings/policy_notes.h"

namespace drawbridge {
namespace {

absl::Status CheckPolicy(const v1::PolicyFiles& files) {
  ASSIGN_OR_RETURN(const v1::HostPolicy policy,
                   ParsePolicy(files, /*check_accounts=*/true));
  const int count = policy.rules_size();
  std::cout << Printable(files.files(0).path()) << ": valid, " << count
            << (count == 1 ? " rule" : " rules");
  if (files.files_size() > 1)
    std::cout << " in " << files.files_size() << " files";
  std::cout << "\n";
  const absl::StatusOr<std::vector<v1::NetDevice>> devices =
      ScanDevices({.origin = v1::NetDevice::HOST});
  if (!devices.ok())
    std::cout << "Note: this machine's devices cannot be listed: "
              << Printable(devices.status().message()) << ".\n";
  for (const std::string& note :
       PolicyNotes(policy, devices.value_or(std::vector<v1::NetDevice>())))
    std::cout << "Note: " << note << ".\n";
  std::cout.flush();
  return absl::OkStatus();
}

class PolicyServer {
 public:
  explicit PolicyServer(int socket)
      : socket_(socket), publisher_([this](const std::stop_token& stop) {
          for (uint64_t seen = 1;
               answers_.Wait(&seen, absl::InfiniteDuration(), stop);)
            Send({}, /*with_members=*/true);
        }) {}

  // Only a load can wait for the account directory, and it does so on another
  // thread.
  void Handle(const v1::PolicyRequest& request) {
    absl::Status status;
    bool is_asking = false;
    switch (request.call_case()) {
      case v1::PolicyRequest::kLoad: {
        absl::StatusOr<std::jthread> loader =
            StartThread([this, request] { Load(request); });
        status = loader.status();
        if (!loader.ok()) break;
        loader->detach();
        return;
      }
      case v1::PolicyRequest::kCheck:
        status = CheckPolicy(request.check());
        break;
      case v1::PolicyRequest::kLogNotes:
        LogNotes(request.log_notes());
        break;
      case v1::PolicyRequest::kRefreshUser:
        is_asking =
            accounts_.Refresh(request.refresh_user(), /*is_stranger=*/false);
        break;
      case v1::PolicyRequest::kRefreshStranger:
        is_asking =
            accounts_.Refresh(request.refresh_stranger(), /*is_stranger=*/true);
        break;
      case v1::PolicyRequest::CALL_NOT_SET:
        status = absl::UnimplementedError("unknown request");
    }
    Send(AnswerTo(request, status), is_asking);
  }

 private:
  static v1::PolicyMessage AnswerTo(const v1::PolicyRequest& request,
                                    const absl::Status& status) {
    v1::PolicyMessage message;
    message.mutable_answer()->set_id(request.id());
    SetStatus(status, message.mutable_answer());
    return message;
  }

  void Load(const v1::PolicyRequest& request) {
    const absl::StatusOr<v1::HostPolicy> policy =
        ParsePolicy(request.load(), /*check_accounts=*/false);
    v1::PolicyMessage message = AnswerTo(request, policy.status());
    if (policy.ok()) *message.mutable_policy() = *policy;
    Send(std::move(message), policy.ok());
  }

  void LogNotes(const v1::NetDeviceList& list) {
    absl::MutexLock lock(&mutex_);
    for (const std::string& note :
         PolicyNotes(policy_, {list.devices().begin(), list.devices().end()}))
      LOG(WARNING) << note;
  }

  // A policy comes into force as it is sent, so that the members in each
  // message are those of the last policy before them.
  void Send(v1::PolicyMessage message, bool with_members) {
    absl::MutexLock lock(&mutex_);
    if (message.has_policy()) accounts_.SetPolicy(policy_ = message.policy());
    if (with_members) *message.mutable_members() = accounts_.Members();
    // If the root process has gone, the next read fails and ends the program.
    SendFrame(socket_, message).IgnoreError();
  }

  const int socket_;
  ChangeSignal answers_;
  Accounts accounts_{[this] { answers_.Notify(); }};
  absl::Mutex mutex_;
  v1::HostPolicy policy_ ABSL_GUARDED_BY(mutex_);
  std::jthread publisher_;
};

}  // namespace

void ServePolicy(int socket) {
  PolicyServer server(socket);
  for (v1::PolicyRequest request; ReceiveFrame(socket, &request).ok();)
    server.Handle(request);
  // Skip the destructors: a thread can still be waiting for the directory.
  std::_Exit(0);
}

}  // namespace drawbridge

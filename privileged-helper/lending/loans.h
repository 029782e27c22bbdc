#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LOANS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LOANS_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/unique_fd.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/lending/device_monitor.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Moves a lease's device out and home again, writing each step down first. The
// caller holds the record's lock. Where a lease ends, its record is erased.
//
//   RESERVED -> LENDING -> LENT -> RETURNING -> RESERVED
//                           '----> LOST ------> ended, once it turns up
class Loans {
 public:
  // `sysctls` is where /proc/sys/net is mounted.
  Loans(Journal<v1::LeaseRecord>* journal, DeviceMonitor* monitor,
        std::string sysctls)
      : journal_(journal), monitor_(monitor), sysctls_(std::move(sysctls)) {}

  // From RESERVED. After a failure, the record says whether part of it has
  // left.
  absl::Status Send(v1::LeaseRecord record, const NetNamespace& target,
                    const v1::LendRequest& request, const v1::VfSettings& vf);

  // From LENT: moves the device home. Reconcile then restores it.
  absl::Status Fetch(v1::LeaseRecord record, const NetNamespace& source);

  // Resets the PCI function, which takes it from any borrower.
  absl::Status Reset(v1::LeaseRecord* record);

  // Brings a record into line with where its link really is, and restores a
  // link that has come home. This is also how a kill at any step is repaired.
  absl::Status Reconcile(v1::LeaseRecord record);

 private:
  void SetState(v1::LeaseRecord* record, v1::Lease::State state);
  absl::Status Prepare(NetlinkSocket* socket, const NetNamespace& target,
                       const v1::LendRequest& request, const v1::VfSettings& vf,
                       v1::LeaseRecord* record);
  void PutBack(NetlinkSocket* socket, int index, const v1::LeaseRecord& record);
  void SetHeldPrograms(const v1::LeaseRecord& record,
                       std::vector<UniqueFd> programs);
  absl::Status SendLink(NetlinkSocket* socket, const v1::LeaseRecord& record,
                        const NetNamespace& target);
  // By the last survey.
  std::optional<v1::Link> FindAtHome(const v1::LeaseRecord& record) const;
  absl::Status Finish(v1::LeaseRecord record);
  absl::Status GiveUpOn(v1::LeaseRecord record, bool namespace_lives);

  Journal<v1::LeaseRecord>* journal_;
  DeviceMonitor* monitor_;
  std::string sysctls_;
  absl::Mutex mutex_;
  // By the record's key. They are lost if we restart during the loan.
  std::map<std::string, std::vector<UniqueFd>> held_programs_
      ABSL_GUARDED_BY(mutex_);
};

// Whether a surveyed `device` is the lease's, come home under another name.
bool IsReturnedDevice(const v1::Lease& lease, const v1::Device& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LOANS_H_

// Users and root call the host helper's service, from their own namespaces and
// from others'.

#include <array>
#include <cstddef>
#include <memory>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/change_signal.h"
#include "base/testing/scratch_directory.h"
#include "glog/logging.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/host/policy.h"
#include "privileged-helper/host/policy_file.h"
#include "privileged-helper/host/service.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "tests/fuzz/choices.h"
#include "tests/fuzz/links.h"
#include "tests/fuzz/targets.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

constexpr std::array<uid_t, 4> kCallers = {61001, 61002, 61003, 0};

class FuzzedHost {
 public:
  FuzzedHost() {
    policy_.Set(Policy(ParsePolicyFile(R"(rules:
- {users: [61001, 61002], devices: [{name: 'lab*'}], trusted: true, addressed: true, maxDevices: 1}
- {users: [61001], devices: [{name: lab0}], maxDevices: 1, trusted: true, children: {types: [macvlan, vlan], vlanIds: [100]}})",
                                       "")
                           ->settings));
  }

  void Run(const std::string& input) {
    Choices choices(
        input, {"host-link/lab0", "host-link/lab1", "host-link/other0", "node",
                "other", "lo", "macvlan", "vlan", "ipoib", "../a", "a%d", ""});
    for (int step = 0; step < 6 && choices.has_more(); ++step) {
      const uid_t uid = kCallers.at(choices.Below(kCallers.size()));
      const std::set<std::string> before = LeasesOfOthers(uid);
      Call(uid, &choices);
      CHECK(uid == 0 || LeasesOfOthers(uid) == before);
      CheckPolicyHolds();
    }
    for (const v1::Lease& lease : lender_->Leases()) {
      const absl::Status status =
          lender_->Revoke(lease.id(), Place(lease.uid() - kCallers[0]));
      CHECK(status.ok()) << status;
    }
    CHECK(lender_->Leases().empty() && LinkStates(&socket_) == at_start_);
  }

 private:
  // Alice's, Bob's or the host's.
  NetNamespace Place(size_t number) const {
    return NetNamespace::Open(
               number == 2
                   ? kOwnNetNamespace
                   : absl::StrCat("/proc/", (number == 0 ? alice_ : bob_).pid(),
                                  "/ns/net"))
        .value();
  }

  void Call(uid_t uid, Choices* choices) {
    Allowance allowance;
    HostService service({lender_.get(), &policy_, &changes_}, uid, 0,
                        &allowance, Place(choices->Below(3)), {});
    const size_t method = choices->Below(5);
    v1::LeaseKey key = MakeLeaseKey("node", "host-link/lab0");
    if (choices->Below(2) == 1) key.mutable_child()->set_type("macvlan");
    if (v1::Lease lease; method == 0) {
      v1::LendRequest request = MakeLendRequest(key, "net1");
      choices->Change(&request);
      service.Lend(nullptr, &request, &lease);
    } else if (method == 1) {
      choices->Change(&key);
      service.Reserve(nullptr, &key, &lease);
    } else if (v1::GiveBackResponse given; method == 2) {
      v1::GiveBackRequest request = MakeGiveBackRequest(key, true);
      choices->Change(&request);
      service.GiveBack(nullptr, &request, &given);
    } else if (v1::RevokeLeaseResponse revoked; method == 3) {
      v1::RevokeLeaseRequest request;
      for (const v1::Lease& held : lender_->Leases())
        request.set_lease_id(held.id());
      choices->Change(&request);
      CHECK(!service.RevokeLease(nullptr, &request, &revoked).ok() || uid == 0);
    } else {
      v1::LeaseList list;
      service.ListLeases(nullptr, nullptr, &list);
      for (const v1::Lease& told : list.leases())
        CHECK(uid == 0 || told.uid() == uid);
    }
  }

  std::set<std::string> LeasesOfOthers(uid_t uid) const {
    std::set<std::string> leases;
    for (const v1::Lease& lease : lender_->Leases()) {
      if (lease.uid() != uid)
        leases.insert(absl::StrCat(lease.id(), " ", lease.state()));
    }
    return leases;
  }

  void CheckPolicyHolds() {
    std::set<std::string> quotas;
    for (const v1::Lease& lease : lender_->Leases()) {
      CHECK(lease.device().link().name().starts_with("lab"));
      CHECK(lease.uid() == kCallers[0] ||
            (lease.uid() == kCallers[1] && !lease.has_child()));
      CHECK(quotas.insert(absl::StrCat(lease.uid(), lease.has_child())).second);
      CHECK(lease.state() == v1::Lease::RESERVED ||
            lease.namespace_inode() ==
                Place(lease.uid() - kCallers[0]).inode());
    }
    CHECK(GetLinkByName(&socket_, "other0").ok());
  }

  const ScratchDirectory scratch_;
  const Tenant alice_{kCallers[0]};
  const Tenant bob_{kCallers[1]};
  NetlinkSocket socket_ = NetlinkSocket::Open().value();
  const std::set<std::string> at_start_ = LinkStates(&socket_);
  ChangeSignal changes_;
  CurrentPolicy policy_{&changes_};
  const std::unique_ptr<Lender> lender_ =
      Lender::Start({.journal_directory = scratch_.Path("leases"),
                     .sysctl_directory = "/proc/sys/net",
                     .scan = {.origin = v1::NetDevice::HOST}},
                    &changes_)
          .value();
};

}  // namespace

FuzzTarget HostHelperTarget() {
  AddFuzzedLinks();
  // Caller, place, method, whether a child, and changes: lending and giving
  // back.
  return {{{0, 0, 0, 0, 0, 0, 0, 2, 0, 0}, {0, 0, 0, 1, 0, 3, 2, 3, 0, 0}},
          [host = std::make_shared<FuzzedHost>()](const std::string& input) {
            host->Run(input);
          }};
}

}  // namespace drawbridge

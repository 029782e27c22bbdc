// Users' and root's fronts call the root process, from their own namespaces and
// from others'.

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/change_signal.h"
#include "base/frames.h"
#include "base/status_fields.h"
#include "base/testing/scratch_directory.h"
#include "base/text.h"
#include "glog/logging.h"
#include "google/protobuf/text_format.h"
#include "inventory/device_monitor.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/host/batch_jobs.h"
#include "privileged-helper/host/calls.h"
#include "privileged-helper/host/host_lender.h"
#include "privileged-helper/host/seats.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/device.pb.h"
#include "proto/host_calls.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/settings.pb.h"
#include "rules/policy.h"
#include "settings/policy_file.h"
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
    CHECK(inventory_.Open().ok() &&
          host_.Start(scratch_.Path("leases"), {}).ok());
    watcher_ = std::jthread(
        [this](const std::stop_token& stop) { inventory_.Run(stop); });
  }

  // The input chooses calls, and changes to sound requests.
  void RunCalls(const std::string& input) {
    Choices choices(
        input, {"host-link/lab0", "host-link/lab1", "host-link/other0", "node",
                "other", "lo", "macvlan", "vlan", "ipoib", "../a", "a%d", ""});
    for (int step = 0; step < 6 && choices.has_more(); ++step) {
      const uid_t uid = kCallers.at(choices.Below(kCallers.size()));
      const size_t place = choices.Below(3);
      Call(uid, place, ChooseRequest(&choices));
    }
    EndAllLeases();
    CHECK(LinkStates(&socket_) == at_start_);
  }

  // The input is what a front sends, while Bob has a reservation.
  void RunFrame(const std::string& input) {
    const absl::StatusOr<std::optional<v1::HostRequest>> request =
        ParseRequest(input);
    // No part of a request is one, or is refused.
    if (request.ok() && !input.empty())
      CHECK(!ParseRequest(absl::string_view(input).substr(0, input.size() - 1))
                 .value());
    if (!request.ok() || !request->has_value()) return;
    if (lender_->Leases().empty()) {
      v1::HostRequest reserve;
      *reserve.mutable_reserve() = MakeLeaseKey("node", "host-link/lab1");
      Call(kCallers[1], 1, reserve);
    }
    // A move takes as long as a hundred other inputs, so Alice seldom asks from
    // her own namespace.
    Call(kCallers[0], Fnv1a(input) % 32 == 0 ? 0 : 1 + Fnv1a(input) % 2,
         request->value());
    if (lender_->Leases().size() == 1) return;
    EndAllLeases();
    CHECK(LinkStates(&socket_) == at_start_);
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

  v1::HostRequest ChooseRequest(Choices* choices) const {
    const size_t method = choices->Below(7);
    v1::LeaseKey key = MakeLeaseKey("node", "host-link/lab0");
    if (choices->Below(2) == 1) key.mutable_child()->set_type("macvlan");
    const std::vector<v1::Lease> leases = lender_->Leases();
    const std::string id = leases.empty() ? "" : leases.back().id();
    v1::HostRequest request;
    if (method == 0)
      choices->Change(
          &(*request.mutable_lend() = MakeLendRequest(key, "net1")));
    if (method == 1) choices->Change(&(*request.mutable_reserve() = key));
    if (method == 2)
      choices->Change(
          &(*request.mutable_give_back() = MakeGiveBackRequest(key, true)));
    if (method == 3) request.mutable_revoke_lease()->set_lease_id(id);
    if (method == 4) request.mutable_list_leases();
    if (method == 5) request.set_find_lease(id);
    if (method == 6) request.mutable_begin_watch()->set_node("node");
    return request;
  }

  void Call(uid_t uid, size_t place, const v1::HostRequest& request) {
    const std::set<std::string> before = LeasesOfOthers(uid);
    UserState user;
    Session session{&state_, {uid, 0, Place(place)}, &user};
    const v1::HostReply reply = AnswerRequest(&session, request);
    CheckPolicyHolds();
    if (uid == 0) return;
    CHECK(LeasesOfOthers(uid) == before);
    CHECK(reply.lease().id().empty() || reply.lease().uid() == uid);
    for (const v1::Lease& told : reply.leases().leases())
      CHECK(told.uid() == uid);
    for (const v1::NetDevice& told : reply.devices().devices())
      CHECK(told.link().name().starts_with("lab"));
  }

  void EndAllLeases() {
    for (const v1::Lease& lease : lender_->Leases()) {
      v1::RevokeLeaseRequest request;
      request.set_lease_id(lease.id());
      const absl::Status status =
          host_.Revoke(request, {0, 0, Place(lease.uid() - kCallers[0])})
              .status();
      CHECK(status.ok()) << status;
    }
    CHECK(lender_->Leases().empty());
  }

  Policy PolicyFor(uid_t uid, bool /*is_fresh*/) const {
    std::vector<int> rules;
    if (uid == kCallers[0] || uid == kCallers[1]) rules.push_back(0);
    if (uid == kCallers[0]) rules.push_back(1);
    return {policy_, rules};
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
  const std::shared_ptr<const v1::HostPolicy> policy_ =
      std::make_shared<v1::HostPolicy>(ParsePolicyFile(R"(rules:
- {users: [61001, 61002], devices: [{name: 'lab*'}], trusted: true, addressed: true, maxDevices: 1}
- {users: [61001], devices: [{name: lab0}], maxDevices: 1, trusted: true, children: {types: [macvlan, vlan], vlanIds: [100]}})",
                                                       "")
                                           ->settings);
  SweepTimer timer_;
  DeviceMonitor inventory_{
      {.origin = v1::NetDevice::HOST},
      nullptr,
      {[this] { changes_.Notify(); }, [this] { timer_.Schedule(); }}};
  BatchJobs jobs_{scratch_.Path("jobs"), [] {}};
  HostLender host_{
      {&inventory_, &timer_, &jobs_, scratch_.Path("history"), nullptr,
       [](const v1::NetDevice&, bool) { return v1::VfSettings(); }},
      &changes_};
  Lender* const lender_ = host_.lender();
  Seats seats_;
  const HostState state_{
      &host_,    &inventory_, std::bind_front(&FuzzedHost::PolicyFor, this),
      &changes_, &seats_,     &jobs_};
  std::jthread watcher_;
};

}  // namespace

FuzzTarget HostHelperTarget() {
  AddFuzzedLinks();
  // Caller, place, method, whether a child, and changes: lending and giving
  // back.
  return {{{0, 0, 0, 0, 0, 0, 0, 2, 0, 0}, {0, 0, 0, 1, 0, 3, 2, 3, 0, 0}},
          [host = std::make_shared<FuzzedHost>()](const std::string& input) {
            host->RunCalls(input);
          }};
}

FuzzTarget FramesTarget() {
  AddFuzzedLinks();
  std::vector<std::string> seeds;
  for (const char* text :
       {"begin_watch {node: 'node'}", "list_devices: true",
        "recheck_device: 'host-link/lab0'",
        "reserve {node: 'node' device_id: 'host-link/lab0' child {type: 'vlan' "
        "vlan_id: 100}}",
        "lend {key {node: 'node' device_id: 'host-link/lab0'} link_name: "
        "'net1' with_rdma: false}",
        "give_back {key {node: 'node' device_id: 'host-link/lab1'} end_lease: "
        "true lease_id: 'a'}",
        "list_leases {}", "revoke_lease {lease_id: 'a'}", "find_lease: 'a'",
        "report_failure: 'a'"}) {
    v1::HostRequest request;
    CHECK(google::protobuf::TextFormat::ParseFromString(text, &request));
    seeds.push_back(EncodeFrame(request));
  }
  google::protobuf::SetLogHandler(nullptr);
  return {
      seeds, [host = std::make_shared<FuzzedHost>()](const std::string& input) {
        // As it is, and with the size that a change has spoiled put right.
        host->RunFrame(input);
        const std::string body =
            input.substr(std::min(input.size(), sizeof(FrameSize)));
        const std::string mended =
            absl::StrCat(BytesOf(static_cast<FrameSize>(body.size())), body);
        if (mended != input) host->RunFrame(mended);
      }};
}

}  // namespace drawbridge

#include "privileged-helper/host/calls.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/frames.h"
#include "base/status.h"
#include "base/status_fields.h"
#include "base/text.h"
#include "glog/logging.h"
#include "inventory/netlink/message.h"
#include "privileged-helper/host/batch_jobs.h"
#include "privileged-helper/host/borrowing_nodes.h"
#include "privileged-helper/host/host_lender.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/host/visible_devices.h"
#include "privileged-helper/lending/leases.h"
#include "proto/device.pb.h"
#include "proto/host_calls.pb.h"
#include "proto/host_helper.pb.h"
#include "rules/children.h"
#include "rules/lease_states.h"
#include "rules/policy.h"
#include "rules/terms.h"
#include "rules/tunnel.h"

namespace drawbridge {
namespace {

using Request = v1::HostRequest;
using Reply = v1::HostReply;

// Each user's limit of devices, and of children, whatever the policy says.
constexpr size_t kMaxLeasesOfAKind = 256;

absl::Status CheckKey(const v1::LeaseKey& key) {
  if (key.child().vlan_id() > 0xffff || key.child().p_key() > 0xffff)
    return absl::InvalidArgumentError("a VLAN id and a P_Key have 16 bits");
  if (IsTunnel(key.child()) || key.child().has_endpoint())
    RETURN_IF_ERROR(CheckTunnelEndpoint(key.child().endpoint()));
  if (IsDnsSubdomain(key.node())) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(Quoted(key.node()), " is not a node's name"));
}

absl::Status TooManyRequestsError() {
  return absl::UnavailableError("too many requests");
}

absl::Status CheckOwnsOrigin(const Peer& peer) {
  if (peer.origin.IsOurs())
    return absl::PermissionDeniedError(
        "links are not lent into the host's own network namespace");
  if (const absl::StatusOr<uid_t> owner = peer.origin.Owner();
      !owner.ok() || *owner != peer.uid)
    return absl::PermissionDeniedError(
        "you do not own the user namespace of your network namespace");
  return absl::OkStatus();
}

absl::Status Anyone(const Peer& /*peer*/) { return absl::OkStatus(); }

// What the caller may borrow just now.
struct Rights {
  Policy policy;
  std::optional<BatchJobs::Match> job;
};

Rights RightsOf(const Session& session) {
  const Peer& peer = session.peer;
  return {session.host->policy_for(peer.uid, /*is_fresh=*/true),
          session.host->jobs->Find(peer.uid, peer.pid)};
}

absl::StatusOr<Terms> Admit(const Rights& rights, const v1::LeaseKey& key,
                            const v1::NetDevice* device,
                            const std::vector<v1::NetDevice>& held) {
  if (held.size() >= kMaxLeasesOfAKind)
    return absl::PermissionDeniedError(
        absl::StrCat("nobody may hold more than ", kMaxLeasesOfAKind,
                     " devices, or as many children"));
  if (rights.job && rights.job->is_ending)
    return absl::PermissionDeniedError("your batch job has ended");
  auto admit_by = [&](const Policy& policy) {
    return key.has_child() ? policy.AdmitChild(key.child(), device, held)
                           : policy.Admit(device, held);
  };
  absl::StatusOr<Terms> terms =
      admit_by(rights.job ? rights.policy : rights.policy.WithoutJob());
  if (!terms.ok() && admit_by(rights.policy).ok())
    return absl::PermissionDeniedError(kOnlyInAJob);
  // A node outside the job keeps what it could have had without one.
  if (terms.ok() && rights.job &&
      (rights.job->has_process || terms->requires_job)) {
    terms->job = rights.job->id;
    terms->job_is_assumed = !rights.job->has_process;
  }
  return terms;
}

bool MaySee(const Peer& peer, const v1::Lease& lease) {
  return peer.uid == 0 || lease.uid() == peer.uid;
}

// Adds the caller's lease if its device is coming home, so the front waits.
void AddIfComingHome(const Session& session, const v1::LeaseKey& key,
                     Reply* reply) {
  const std::optional<v1::Lease> lease = FindLease(
      *session.host->lender->lender()->stores().journal, key.device_id());
  if (!key.has_child() && lease && lease->uid() == session.peer.uid &&
      IsComingHome(*lease))
    *reply->mutable_lease() = *lease;
}

absl::Status AnswerListDevices(Session* session, const Request& /*request*/,
                               Reply* reply) {
  const HostState& host = *session->host;
  UserState& own = *session->user;
  const uid_t uid = session->peer.uid;
  absl::MutexLock lock(&own.view_mutex);
  if (host.changes->Wait(&own.view_changes, absl::ZeroDuration()))
    own.view = VisibleDevices(*host.lender->lender(),
                              host.policy_for(uid, /*is_fresh=*/false), uid,
                              !host.jobs->OldestOf(uid).empty());
  *reply->mutable_devices() = own.view;
  return absl::OkStatus();
}

absl::Status AnswerBeginWatch(Session* session, const Request& request,
                              Reply* reply) {
  const std::string& node = request.begin_watch().node();
  if (IsDnsSubdomain(node) && CheckOwnsOrigin(session->peer).ok()) {
    session->host->lender->RegisterNode(session->peer, node);
    if (session->seat == nullptr) session->seat = session->host->seats->Take();
    reply->set_seat(*session->seat);
  }
  // The first list must know of a new group or job.
  RightsOf(*session);
  return AnswerListDevices(session, request, reply);
}

absl::Status AnswerRecheckDevice(Session* session, const Request& request,
                                 Reply* /*reply*/) {
  session->host->inventory->Recheck(request.recheck_device());
  return absl::OkStatus();
}

absl::Status AnswerReserve(Session* session, const Request& request,
                           Reply* reply) {
  const v1::LeaseKey& key = request.reserve();
  RETURN_IF_ERROR(CheckKey(key));
  HostLender* host = session->host->lender;
  const Rights rights = RightsOf(*session);
  ASSIGN_OR_RETURN(
      *reply->mutable_lease(),
      host->lender()->Reserve(host->RegisterNode(session->peer, key.node()),
                              key, std::bind_front(Admit, rights, key)));
  host->WatchEnd(reply->lease());
  return absl::OkStatus();
}

absl::Status AnswerLend(Session* session, const Request& request,
                        Reply* reply) {
  const v1::LeaseKey& key = request.lend().key();
  RETURN_IF_ERROR(CheckKey(key));
  HostLender* host = session->host->lender;
  const Rights rights = RightsOf(*session);
  auto admit =
      [&](const v1::NetDevice* device,
          const std::vector<v1::NetDevice>& held) -> absl::StatusOr<Terms> {
    ASSIGN_OR_RETURN(Terms terms, Admit(rights, key, device, held));
    if (!terms.is_trusted && !key.has_child() &&
        !request.lend().link_name().empty() && !session->user->resets.Admit())
      return TooManyRequestsError();
    return terms;
  };
  // Checked before Lend, since the device can be home by the time Lend refuses.
  AddIfComingHome(*session, key, reply);
  ASSIGN_OR_RETURN(
      *reply->mutable_lease(),
      host->lender()->Lend(host->CallerFor(session->peer, key.node()),
                           request.lend(), admit));
  host->WatchEnd(reply->lease());
  return absl::OkStatus();
}

absl::Status AnswerGiveBack(Session* session, const Request& request,
                            Reply* reply) {
  const v1::LeaseKey& key = request.give_back().key();
  HostLender* host = session->host->lender;
  ASSIGN_OR_RETURN(
      const GiveBackResult result,
      host->lender()->reclaimer()->GiveBack(
          host->CallerFor(session->peer, key.node()), request.give_back()));
  if (result == GiveBackResult::kNoLease)
    return absl::NotFoundError(absl::StrCat(
        "you hold no lease on that ", key.has_child() ? "child" : "device"));
  if (result == GiveBackResult::kLost) return LostError(key.has_child());
  AddIfComingHome(*session, key, reply);
  return absl::OkStatus();
}

absl::Status AnswerListLeases(Session* session, const Request& /*request*/,
                              Reply* reply) {
  session->host->lender->HoldPeerNamespace(session->peer);
  if (session->peer.uid == 0)
    reply->mutable_leases()->set_history_folder(
        session->host->lender->history_folder());
  for (const v1::Lease& lease : session->host->lender->lender()->Leases()) {
    if (MaySee(session->peer, lease))
      *reply->mutable_leases()->add_leases() = lease;
  }
  return absl::OkStatus();
}

absl::Status AnswerFindLease(Session* session, const Request& request,
                             Reply* reply) {
  for (const v1::Lease& lease : session->host->lender->lender()->Leases()) {
    if (MaySee(session->peer, lease) && lease.id() == request.find_lease())
      *reply->mutable_lease() = lease;
  }
  return absl::OkStatus();
}

absl::Status AnswerRevokeLease(Session* session, const Request& request,
                               Reply* reply) {
  ASSIGN_OR_RETURN(
      const std::optional<v1::Lease> left,
      session->host->lender->Revoke(request.revoke_lease(), session->peer));
  if (left) *reply->mutable_lease() = *left;
  return absl::OkStatus();
}

absl::Status AnswerReportFailure(Session* /*session*/, const Request& request,
                                 Reply* /*reply*/) {
  return absl::UnavailableError("their front says " +
                                Quoted(request.report_failure()));
}

struct Call {
  Request::CallCase kind;
  // For the log.
  const char* verb;
  // Which of the users with a rule or a lease may make the call.
  absl::Status (*check)(const Peer&);
  absl::Status (*answer)(Session*, const Request&, Reply*);
};

// clang-format off
constexpr auto kCalls = std::to_array<Call>({
    {Request::kBeginWatch,    "watch",        Anyone,          AnswerBeginWatch},
    {Request::kListDevices,   "list devices", Anyone,          AnswerListDevices},
    {Request::kRecheckDevice, "recheck",      Anyone,          AnswerRecheckDevice},
    {Request::kReserve,       "reserve",      Anyone,          AnswerReserve},
    {Request::kLend,          "borrow",       CheckOwnsOrigin, AnswerLend},
    {Request::kGiveBack,      "give back",    CheckOwnsOrigin, AnswerGiveBack},
    {Request::kListLeases,    "list leases",  Anyone,          AnswerListLeases},
    {Request::kFindLease,     "find a lease", Anyone,          AnswerFindLease},
    {Request::kRevokeLease,   "revoke",       Anyone,          AnswerRevokeLease},
    {Request::kReportFailure, "connect",      Anyone,          AnswerReportFailure},
});
// clang-format on

// The device or lease that the request is about, for the log.
std::string SubjectOf(const Request& request) {
  if (request.has_reserve()) return " " + Quoted(request.reserve().device_id());
  if (request.has_lend()) return " " + Quoted(request.lend().key().device_id());
  if (request.has_give_back())
    return " " + Quoted(request.give_back().key().device_id());
  return request.has_revoke_lease()
             ? " " + Quoted(request.revoke_lease().lease_id())
             : "";
}

}  // namespace

absl::StatusOr<std::optional<Request>> ParseRequest(absl::string_view frame) {
  if (frame.size() < sizeof(FrameSize)) return std::nullopt;
  const size_t size = sizeof(FrameSize) + size_t{FromBytes<FrameSize>(frame)};
  if (size > kMaxRequestFrameSize || frame.size() > size)
    return absl::InvalidArgumentError("too long a request");
  if (frame.size() < size) return std::nullopt;
  Request request;
  if (!request.ParseFromString(std::string(frame.substr(sizeof(FrameSize)))) ||
      std::ranges::count(kCalls, request.call_case(), &Call::kind) == 0)
    return absl::InvalidArgumentError("not a request");
  // Parts of the request are stored in the journal, and shown to root.
  request.DiscardUnknownFields();
  return request;
}

Reply AnswerRequest(Session* session, const Request& request) {
  const auto* call =
      std::ranges::find(kCalls, request.call_case(), &Call::kind);
  CHECK(call != kCalls.end());
  const uid_t uid = session->peer.uid;
  Reply reply;
  absl::Status status = uid == 0 || session->user->work.Admit()
                            ? call->check(session->peer)
                            : TooManyRequestsError();
  if (status.ok())
    status = WithoutSystemCode(call->answer(session, request, &reply));
  LOG_IF(WARNING, !status.ok() && session->user->log_lines.Admit())
      << "refused uid " << uid << " to " << call->verb << SubjectOf(request)
      << ": " << Printable(status.message());
  SetStatus(status, &reply);
  return reply;
}

}  // namespace drawbridge

#include "privileged-helper/lending/lender.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/memory/memory.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/children.h"
#include "base/device_parts.h"
#include "base/net_settings.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "privileged-helper/journal/record_files.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/loans.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

constexpr char kHasChildren[] = "children of it are lent";

bool BelongsTo(const v1::Lease& lease, uid_t uid, const v1::LeaseKey& key) {
  return lease.uid() == uid && lease.node() == key.node();
}

std::string WhyNothingMoves(const v1::Device& device) {
  if (device.has_link()) return device.link_stays();
  return device.rdma().exclusive()
             ? device.rdma().unusable()
             : "RDMA is in shared mode, so every namespace has it already";
}

// The part that a borrower may learn, so that a pod can keep it.
v1::LinkSnapshot Addressing(const v1::LinkSnapshot& snapshot) {
  v1::LinkSnapshot part;
  part.set_link(snapshot.link());
  *part.mutable_addresses() = snapshot.addresses();
  *part.mutable_routes() = snapshot.routes();
  *part.mutable_rules() = snapshot.rules();
  *part.mutable_neighbours() = snapshot.neighbours();
  return part;
}

absl::Status LostError() {
  return absl::DataLossError(
      "the link is neither where it was lent nor back, and stays charged to "
      "its borrower");
}

}  // namespace

Lender::Lender(const Options& options, ChangeSignal* changes)
    : journal_(changes),
      monitor_(options.survey, options.addition, changes),
      loans_(&journal_, &monitor_, options.sysctl_directory),
      children_(changes) {}

absl::StatusOr<std::unique_ptr<Lender>> Lender::Start(const Options& options,
                                                      ChangeSignal* changes) {
  auto lender = absl::WrapUnique(new Lender(options, changes));
  RETURN_IF_ERROR(lender->journal_.Open(options.journal_directory));
  RETURN_IF_ERROR(
      lender->children_.Open(options.journal_directory + "-of-children"));
  // A reboot has returned and reset everything.
  for (const std::string& key :
       lender->journal_.KeysWhere([](const v1::LeaseRecord& record) {
         return record.header().boot_id() != CurrentBootId();
       })) {
    RETURN_IF_ERROR(lender->journal_.Erase(key));
  }
  RETURN_IF_ERROR(lender->monitor_.Open());
  lender->Sweep();
  lender->thread_ =
      std::jthread([self = lender.get()](const std::stop_token& stop) {
        self->monitor_.Run(stop, [self] { self->Sweep(); });
      });
  return lender;
}

v1::Device Lender::OnTerms(v1::Device device, Trust trust) {
  if (trust == Trust::kWithoutLink)
    device.set_link_stays("the host's policy does not trust this user with it");
  return device;
}

std::vector<v1::Lease> Lender::Leases() const {
  std::vector<v1::Lease> leases = LeasesOf(journal_);
  for (v1::Lease& lease : children_.Leases())
    leases.push_back(std::move(lease));
  return leases;
}

std::vector<Lender::Holding> Lender::Holdings() const {
  // Leases first: one ends only after a survey that shows its link restored.
  const std::vector<v1::Lease> leases = LeasesOf(journal_);
  std::map<std::string, Holding> by_id;
  for (const v1::Lease& lease : leases) {
    Holding& holding =
        by_id[lease.device().id()] = {lease.device(), lease.uid()};
    if (lease.state() == v1::Lease::LOST)
      holding.device.set_withheld("its borrower has not returned it");
  }
  for (v1::Device& device : monitor_.devices()) {
    // In shared mode, an RDMA port stays here while its link is away.
    if (device.has_rdma() && by_id.contains(device.id()))
      *by_id[device.id()].device.mutable_rdma() = device.rdma();
    if (std::ranges::none_of(leases, [&](const v1::Lease& lease) {
          return IsReturnedDevice(lease, device);
        })) {
      const std::string id = device.id();
      by_id.emplace(id, Holding{.device = std::move(device)});
    }
  }
  for (const v1::Lease& child : children_.Leases()) {
    if (auto parent = by_id.find(child.device().id());
        parent != by_id.end() && CanMoveLink(parent->second.device))
      parent->second.device.set_link_stays(kHasChildren);
  }
  std::vector<Holding> holdings;
  holdings.reserve(by_id.size());
  for (auto& [id, holding] : by_id) holdings.push_back(std::move(holding));
  return holdings;
}

absl::StatusOr<std::optional<v1::LeaseRecord>> Lender::Reconciled(
    const std::string& device_id) {
  std::optional<v1::LeaseRecord> record = journal_.Find(device_id);
  if (!record) return record;
  const absl::Status status = loans_.Reconcile(*std::move(record));
  // Whatever the kernel's code, it must not read as "you hold no lease".
  if (absl::IsNotFound(status))
    return absl::FailedPreconditionError(status.message());
  RETURN_IF_ERROR(status);
  return journal_.Find(device_id);
}

absl::StatusOr<v1::Device> Lender::AdmittedParent(uid_t uid,
                                                  const v1::LeaseKey& key,
                                                  const NetNamespace* target,
                                                  Admit admit) {
  const v1::Child& child = key.child();
  std::vector<v1::Device> held;
  bool is_taken = false;
  for (const v1::Lease& lease : children_.Leases()) {
    const bool is_sibling = lease.device().id() == key.device_id();
    // A repeated request does not count itself. One from elsewhere must.
    if (is_sibling && BelongsTo(lease, uid, key) &&
        lease.child().number() == child.number() &&
        (target == nullptr || lease.namespace_inode() == target->inode()))
      continue;
    if (lease.uid() == uid) held.push_back(lease.device());
    is_taken |= is_sibling && child.type() == kVlan &&
                lease.child().type() == kVlan &&
                lease.child().vlan_id() == child.vlan_id() &&
                !BelongsTo(lease, uid, key);
  }
  const std::vector<Holding> holdings = Holdings();
  auto parent =
      std::ranges::find(holdings, key.device_id(),
                        [](const Holding& one) { return one.device.id(); });
  RETURN_IF_ERROR(
      admit(parent == holdings.end() ? nullptr : &parent->device, held)
          .status());
  CHECK(parent != holdings.end());
  if (parent->holder)
    return absl::ResourceExhaustedError("the link is lent whole");
  if (is_taken)
    return absl::ResourceExhaustedError(
        absl::StrCat("another node has ", DescribeChild(child)));
  if (const std::string why = WhyNoChildren(parent->device, child.type());
      !why.empty())
    return absl::FailedPreconditionError("the device can have no children: " +
                                         why);
  return parent->device;
}

absl::StatusOr<v1::LeaseRecord> Lender::Admitted(uid_t uid,
                                                 const v1::LeaseKey& key,
                                                 Admit admit) {
  ASSIGN_OR_RETURN(std::optional<v1::LeaseRecord> old,
                   Reconciled(key.device_id()));
  const bool is_away = old && old->lease().state() != v1::Lease::RESERVED;

  absl::MutexLock lock(&admission_mutex_);
  const std::vector<v1::Lease> leases = LeasesOf(journal_);
  std::vector<v1::Device> held;
  std::optional<v1::Device> device = monitor_.Find(key.device_id());
  if (is_away) device = old->lease().device();
  for (const v1::Lease& lease : leases) {
    if (lease.device().id() == key.device_id()) continue;
    if (lease.uid() == uid) held.push_back(lease.device());
    // Another lease's hardware, home under a name that its borrower chose.
    if (device && IsReturnedDevice(lease, *device)) device.reset();
  }
  ASSIGN_OR_RETURN(Trust trust, admit(device ? &*device : nullptr, held));
  CHECK(device.has_value());
  if (old && !BelongsTo(old->lease(), uid, key)) {
    return absl::ResourceExhaustedError(
        old->lease().uid() == uid
            ? absl::StrCat("your node ", old->lease().node(), " has the device")
            : "another user has the device");
  }
  if (is_away) {
    if (old->lease().state() == v1::Lease::LOST) return LostError();
    return *std::move(old);
  }
  if (std::ranges::any_of(children_.Leases(), [&](const v1::Lease& child) {
        return child.device().id() == key.device_id();
      }))
    return absl::ResourceExhaustedError(kHasChildren);
  if (!CanMoveLink(*device) && !CanMoveRdma(*device))
    return absl::FailedPreconditionError(
        absl::StrCat("the device cannot be lent: ", WhyNothingMoves(*device)));

  v1::LeaseRecord record;
  record.mutable_header()->set_key(key.device_id());
  record.set_reset_on_return(trust == Trust::kResetOnReturn);
  *record.mutable_lease() = NewLease(uid, key, OnTerms(*device, trust));
  if (old) record.mutable_lease()->set_id(old->lease().id());
  if (!old) RETURN_IF_ERROR(journal_.Save(&record));
  return record;
}

absl::StatusOr<v1::Lease> Lender::Reserve(uid_t uid, const v1::LeaseKey& key,
                                          Admit admit) {
  auto lock = journal_.Lock(key.device_id());
  if (key.has_child()) {
    absl::MutexLock admission(&admission_mutex_);
    RETURN_IF_ERROR(AdmittedParent(uid, key, nullptr, admit).status());
    return v1::Lease();
  }
  const bool is_renewal = journal_.Find(key.device_id()).has_value();
  ASSIGN_OR_RETURN(v1::LeaseRecord record, Admitted(uid, key, admit));
  if (is_renewal) journal_.Note(&record);
  return record.lease();
}

absl::StatusOr<v1::Lease> Lender::Lend(
    uid_t uid, const v1::LendRequest& request, const NetNamespace& target,
    Admit admit,
    absl::FunctionRef<v1::VfSettings(const v1::Device&)> vf_settings) {
  const bool with_link = !request.link_name().empty() || !request.with_rdma() ||
                         request.key().has_child();
  if (with_link && !IsLinkName(request.link_name()))
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(request.link_name()), " is not a link name"));
  auto lock = journal_.Lock(request.key().device_id());
  if (request.key().has_child()) {
    absl::MutexLock admission(&admission_mutex_);
    ASSIGN_OR_RETURN(const v1::Device parent,
                     AdmittedParent(uid, request.key(), &target, admit));
    return children_.Lend(uid, request, parent, target);
  }
  ASSIGN_OR_RETURN(v1::LeaseRecord record, Admitted(uid, request.key(), admit));
  if (request.without_ebpf() && record.reset_on_return())
    return absl::PermissionDeniedError(
        "the host's policy must say that you are trusted before its eBPF "
        "programs are removed");
  const v1::Device& device = record.lease().device();
  if (with_link && !CanMoveLink(device))
    return absl::FailedPreconditionError(
        "the device has no link that can be lent");
  if (request.with_rdma() && !CanMoveRdma(device))
    return absl::FailedPreconditionError(
        "the device has no RDMA device that can be moved");
  if (record.lease().state() == v1::Lease::RESERVED)
    RETURN_IF_ERROR(loans_.Send(record, target, request, vf_settings(device)));
  std::optional<v1::LeaseRecord> lent =
      journal_.Find(request.key().device_id());
  if (!lent || lent->lease().state() != v1::Lease::LENT ||
      lent->lease().namespace_inode() != target.inode() ||
      (with_link && lent->lease().lent_index() == 0)) {
    return absl::FailedPreconditionError(
        "the device is already lent; give it back first");
  }
  *lent->mutable_lease()->mutable_at_home() = Addressing(lent->snapshot());
  return lent->lease();
}

absl::Status Lender::Conclude(const std::string& device_id, bool end_lease) {
  ASSIGN_OR_RETURN(std::optional<v1::LeaseRecord> record,
                   Reconciled(device_id));
  if (!record) return absl::OkStatus();
  if (record->lease().state() != v1::Lease::RESERVED) return LostError();
  return end_lease ? journal_.Erase(device_id) : absl::OkStatus();
}

absl::Status Lender::GiveBack(uid_t uid, const v1::GiveBackRequest& request,
                              const NetNamespace& source) {
  if (request.key().has_child())
    return children_.GiveBack(request.key(), source);
  const std::string& device_id = request.key().device_id();
  auto lock = journal_.Lock(device_id);
  std::optional<v1::LeaseRecord> record = journal_.Find(device_id);
  if (!record || !BelongsTo(record->lease(), uid, request.key()))
    return absl::NotFoundError("you hold no lease on that device");
  ASSIGN_OR_RETURN(record, Reconciled(device_id));
  if (record && record->lease().state() == v1::Lease::LENT) {
    // Whatever the kernel's code, it must not read as "you hold no lease".
    if (absl::Status status = loans_.Fetch(*record, source); !status.ok())
      return absl::FailedPreconditionError(status.message());
    // A reset can take seconds, so the next sweep does it.
    if (record->reset_on_return() && !request.end_lease())
      return absl::OkStatus();
  }
  return Conclude(device_id, request.end_lease());
}

absl::Status Lender::Revoke(const std::string& lease_id,
                            const NetNamespace& source) {
  const std::vector<std::string> keys = KeysOfLease(journal_, lease_id);
  if (keys.empty()) return children_.Revoke(lease_id);
  auto lock = journal_.Lock(keys[0]);
  ASSIGN_OR_RETURN(std::optional<v1::LeaseRecord> record, Reconciled(keys[0]));
  if (!record || record->lease().id() != lease_id) return absl::OkStatus();
  const v1::Lease::State state = record->lease().state();
  const bool is_fetched =
      state == v1::Lease::LENT && loans_.Fetch(*record, source).ok();
  if (state != v1::Lease::RESERVED && !is_fetched) {
    RETURN_IF_ERROR(WithContext(
        loans_.Reset(&*record),
        "the link is out of reach, and stays charged to its borrower"));
  }
  RETURN_IF_ERROR(Conclude(keys[0], /*end_lease=*/true));
  LOG(INFO) << "revoked " << DescribeLease(record->lease());
  return absl::OkStatus();
}

void Lender::Sweep() {
  children_.Sweep();
  for (const std::string& device_id :
       journal_.KeysWhere([](const v1::LeaseRecord&) { return true; })) {
    auto lock = journal_.Lock(device_id);
    absl::StatusOr<std::optional<v1::LeaseRecord>> record =
        Reconciled(device_id);
    LogIfError(record.status(), absl::StrCat("check on ", device_id));
    if (!record.ok() || !record->has_value()) continue;
    const v1::Lease& lease = (*record)->lease();
    if (lease.state() == v1::Lease::RESERVED &&
        absl::ToUnixSeconds(absl::Now()) - lease.since() >
            reservation_seconds_) {
      LOG(INFO) << "the reservation of " << DescribeLease(lease)
                << " has expired";
      LogIfError(journal_.Erase(device_id), "end a reservation");
    }
  }
}

}  // namespace drawbridge

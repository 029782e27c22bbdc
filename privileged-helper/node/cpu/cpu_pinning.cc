#include "privileged-helper/node/cpu/cpu_pinning.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/cpu_set.h"
#include "base/files.h"
#include "base/status.h"
#include "inventory/node_cpus.h"
#include "privileged-helper/node/cpu/cpu_grants.h"
#include "privileged-helper/node/grants/cdi_specs.h"
#include "privileged-helper/node/grants/device_use.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/nri/session.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/nri.pb.h"

namespace drawbridge {
namespace {

// A container that has not started by then is taken to be abandoned.
constexpr absl::Duration kLongestStart = absl::Seconds(30);

CpuSet PresentCpus(const nri::Container& container) {
  return CpusIn(container.linux_settings().resources().cpu().cpus());
}

void SetCpus(const CpuSet& cpus, const CpuSet& memory_nodes,
             nri::Resources* resources) {
  resources->mutable_cpu()->set_cpus(FormatCpuList(cpus));
  resources->mutable_cpu()->set_mems(FormatCpuList(memory_nodes));
}

void SetVariable(const std::string& key, const CpuSet& cpus,
                 nri::Adjustment* adjustment) {
  nri::Adjustment::Variable* variable = adjustment->add_env();
  variable->set_key(key);
  variable->set_value(FormatCpuList(cpus));
}

}  // namespace

CpuPinning::CpuPinning(CpuGrants* grants, const GrantJournal* journal,
                       std::string marker_file)
    : grants_(grants),
      journal_(journal),
      marker_file_(std::move(marker_file)),
      has_marker_(ReadFile(marker_file_).ok()) {}

CpuSet CpuPinning::HeldCpus(const Container& container) {
  CpuSet cpus;
  for (const auto& [claim, held] : container.held) AddAll(held, &cpus);
  return cpus;
}

void CpuPinning::SetMarker(bool is_confining) {
  if (std::exchange(has_marker_, is_confining) == is_confining &&
      is_marker_stored_)
    return;
  const absl::Status status =
      is_confining ? ReplaceFile(marker_file_, "{\"formatVersion\": 1}\n")
                   : RemoveFile(marker_file_);
  LogIfError(status, "note whether CPUs are pinned");
  is_marker_stored_ = status.ok();
}

CpuPinning::Container CpuPinning::Describe(
    const std::string& pod_uid, const nri::Container& container) const {
  Container described{.given = PresentCpus(container)};
  journal_->ForEach([&](const v1::GrantRecord& record) {
    if (!GivesCpus(record) || !IsFor(record, pod_uid)) return;
    for (const int index : NamedDevices(record, container)) {
      const v1::CpuGrant& grant = record.request().devices(index).cpu();
      AddAll(CpusIn(grant.cpus()),
             &described.held[record.request().key().claim_uid()]);
      AddAll(CpusIn(grant.memory_nodes()), &described.memory_nodes);
    }
  });
  return described;
}

CpuSet CpuPinning::SharedPool(const NodeCpus& node) {
  std::map<std::string, CpuSet> granted;
  journal_->ForEach([&](const v1::GrantRecord& record) {
    for (const v1::DeviceGrant& device : record.request().devices()) {
      if (device.has_cpu())
        AddAll(CpusIn(device.cpu().cpus()),
               &granted[record.request().key().claim_uid()]);
    }
  });
  auto has_ended = [&](const auto& entry) {
    return !granted.contains(entry.first);
  };
  std::erase_if(idle_, has_ended);
  CpuSet busy;
  for (const auto& [claim, cpus] : granted)
    AddAll(Without(cpus, idle_[claim]), &busy);
  for (auto& [id, container] : containers_) {
    std::erase_if(container.held, has_ended);
    AddAll(HeldCpus(container), &busy);
  }
  // The runtime takes an empty list for no change at all.
  const CpuSet& usual = node.is_unmanaged ? node.all : node.offered;
  for (CpuSet pool : {Without(usual, busy), Without(node.spare, busy),
                      Without(node.all, busy)}) {
    if (!pool.empty()) return pool;
  }
  return node.all;
}

ContainerUpdates CpuPinning::TakeUpdates() {
  const NodeCpus node = grants_->cpus();
  const CpuSet pool = SharedPool(node);
  if (pool != node.all) SetMarker(true);
  ContainerUpdates updates;
  if (!has_marker_ || pool.empty()) return updates;
  for (auto& [id, container] : containers_) {
    const CpuSet wanted = container.held.empty() ? pool : HeldCpus(container);
    if (wanted == (container.given.empty() ? node.all : container.given) &&
        !container.may_have_missed)
      continue;
    container.given = wanted;
    container.may_have_missed = container.is_starting;
    nri::ContainerUpdate& update = updates.emplace_back();
    update.set_container_id(id);
    // A container that is just ending must not fail another's creation.
    update.set_ignore_failure(true);
    SetCpus(wanted, container.memory_nodes,
            update.mutable_linux_settings()->mutable_resources());
  }
  if (pool == node.all && updates.empty()) SetMarker(false);
  return updates;
}

ContainerUpdates CpuPinning::Synchronize(
    const std::vector<v1::Sandbox>& sandboxes,
    const std::vector<nri::Container>& containers) {
  containers_.clear();
  idle_.clear();
  rivals_.clear();
  places_.clear();
  const CpuSet all = grants_->cpus().all;
  for (const nri::Container& container : containers) {
    auto sandbox =
        std::ranges::find(sandboxes, container.sandbox_id(), &v1::Sandbox::id);
    if (container.state() == nri::Container::STOPPED ||
        sandbox == sandboxes.end())
      continue;
    places_[container.id()] = {container.sandbox_id(), container.name()};
    Container described = Describe(sandbox->pod_uid(), container);
    if (!has_marker_ && described.held.empty() && !described.given.empty() &&
        described.given != all) {
      rivals_.insert(container.id());
      continue;
    }
    described.is_starting = container.state() == nri::Container::CREATED;
    // The runtime's record can be ahead of the cgroup, or behind it.
    described.may_have_missed = has_marker_;
    containers_[container.id()] = std::move(described);
  }
  grants_->set_has_rival(!rivals_.empty());
  return TakeUpdates();
}

absl::Status CpuPinning::Creating(const v1::Sandbox& sandbox,
                                  const nri::Container& container,
                                  nri::CreateContainerResponse* response) {
  const Place place(sandbox.id(), container.name());
  if (!container.name().empty())
    EndWhere([&](const Place& other) { return other == place; });
  places_[container.id()] = place;
  Container created = Describe(sandbox.pod_uid(), container);
  const CpuSet held = HeldCpus(created);
  if (!created.given.empty()) {
    rivals_.insert(container.id());
    grants_->set_has_rival(true);
    return held.empty() ? absl::OkStatus()
                        : absl::FailedPreconditionError(
                              absl::StrCat("cannot pin the claim's CPUs: ",
                                           grants_->cpus().Explanation()));
  }
  // Take the CPUs even if this container is refused, so that the next
  // containers leave it room.
  for (const auto& [claim, cpus] : created.held)
    idle_[claim] = Without(idle_[claim], cpus);
  const NodeCpus node = grants_->cpus();
  for (const auto& [id, other] : containers_) {
    if (other.held.empty() && other.is_starting &&
        absl::Now() - other.created < kLongestStart && !held.empty() &&
        (other.may_have_missed ||
         !Intersection(other.given.empty() ? node.all : other.given, held)
              .empty()))
      return absl::UnavailableError(
          "another container is just starting on the claim's CPUs; the kubelet "
          "will try again");
  }

  for (const auto& [claim, cpus] : created.held)
    SetVariable(CpusetVariable(claim), cpus, response->mutable_adjust());
  if (!held.empty()) {
    SetVariable("DRAWBRIDGE_CPUS", held, response->mutable_adjust());
    LiftGuard(kPinningGuard, response->mutable_adjust());
  }
  // The runtime refuses an update of the container that it is creating.
  for (nri::ContainerUpdate& update : TakeUpdates())
    *response->add_updates() = std::move(update);
  if (const CpuSet cpus = held.empty() ? SharedPool(node) : held;
      cpus != node.all) {
    created.given = cpus;
    SetCpus(cpus, created.memory_nodes,
            response->mutable_adjust()
                ->mutable_linux_settings()
                ->mutable_resources());
  }
  created.is_starting = true;
  created.created = absl::Now();
  containers_[container.id()] = std::move(created);
  return absl::OkStatus();
}

void CpuPinning::Started(const std::string& id) {
  if (auto found = containers_.find(id); found != containers_.end())
    found->second.is_starting = false;
}

void CpuPinning::EndWhere(absl::FunctionRef<bool(const Place&)> matches) {
  std::vector<std::string> ids;
  for (const auto& [id, place] : places_) {
    if (matches(place)) ids.push_back(id);
  }
  for (const std::string& id : ids) Ended(id);
}

void CpuPinning::SandboxStopped(const std::string& sandbox_id) {
  EndWhere([&](const Place& place) { return place.first == sandbox_id; });
}

void CpuPinning::Ended(const std::string& id) {
  places_.erase(id);
  rivals_.erase(id);
  grants_->set_has_rival(!rivals_.empty());
  auto ended = containers_.extract(id);
  if (!ended) return;
  for (const auto& [claim, cpus] : ended.mapped().held)
    AddAll(cpus, &idle_[claim]);
}

}  // namespace drawbridge

#include "unprivileged-agent/net/address_book.h"

#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/status.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/net/address_range.h"

namespace drawbridge {
namespace {

constexpr int kAddressFormatVersion = 1;
constexpr char kSubnetLabel[] = "drawbridge.dra/subnet";
constexpr char kNodeLabel[] = "drawbridge.dra/node";
constexpr char kClaimLabel[] = "drawbridge.dra/claim-uid";

// Longer than any prepare takes.
constexpr absl::Duration kTimeToGrant = absl::Minutes(2);

// "address-192-0-2-7", or IPv6 in full, in hex.
std::string LeaseName(const IpPrefix& address) {
  return "address-" +
         (address.bytes.size() == 4
              ? absl::StrReplaceAll(address.Address(), {{".", "-"}})
              : absl::BytesToHexString(address.bytes));
}

std::string LabelOf(const Json& lease, const char* label) {
  const Json& labels = JsonAt(lease, "metadata.labels");
  return labels.contains(label) ? TextAt(labels[label], "") : "";
}

bool IsOld(const Json& lease) {
  absl::Time created;
  return absl::ParseTime(absl::RFC3339_full,
                         TextAt(lease, "metadata.creationTimestamp"), &created,
                         nullptr) &&
         absl::Now() - created > kTimeToGrant;
}

}  // namespace

std::string AddressBook::LeasesPath() const {
  return absl::StrCat("/apis/coordination.k8s.io/v1/namespaces/",
                      UrlEscape(name_space_), "/leases");
}

absl::Status AddressBook::Delete(const Json& lease) {
  const absl::Status status =
      api_->Delete(absl::StrCat(LeasesPath(), "/",
                                UrlEscape(TextAt(lease, "metadata.name"))),
                   lease);
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::StatusOr<Json> AddressBook::NewLease(const std::string& subnet_label,
                                           const std::string& holder,
                                           const ObjectRef& claim) {
  // So that the addresses of a node that is deleted become free.
  ASSIGN_OR_RETURN(const Json node,
                   api_->Get("/api/v1/nodes/" + UrlEscape(node_name_)));
  Json lease = {{"apiVersion", "coordination.k8s.io/v1"},
                {"kind", "Lease"},
                {"spec", {{"holderIdentity", holder}}}};
  lease["metadata"]["labels"] = {{kSubnetLabel, subnet_label},
                                 {kNodeLabel, ValidDeviceName(node_name_)},
                                 {kClaimLabel, claim.uid}};
  lease["metadata"]["annotations"] = {
      {"drawbridge.dra/format-version", absl::StrCat(kAddressFormatVersion)},
      {"drawbridge.dra/claim",
       absl::StrCat(claim.name_space, "/", claim.name)}};
  lease["metadata"]["ownerReferences"].push_back(
      {{"apiVersion", "v1"},
       {"kind", "Node"},
       {"name", node_name_},
       {"uid", TextAt(node, "metadata.uid")}});
  return lease;
}

absl::StatusOr<std::string> AddressBook::Take(
    const v1::NetConfig::AddressPool& pool, const ObjectRef& claim, int device,
    const std::set<std::string>& granted) {
  absl::MutexLock lock(&mutex_);
  const std::string subnet_label =
      StableHash(ParseIpPrefix(pool.subnet())->Network().ToString());
  const std::string holder =
      absl::StrCat(node_name_, "/", claim.uid, "/", device);
  ASSIGN_OR_RETURN(const ObjectList leases,
                   api_->List({.path = LeasesPath(),
                               .label_selector = absl::StrCat(kSubnetLabel, "=",
                                                              subnet_label)}));
  std::set<std::string> taken;
  std::string own;
  for (const Json& lease : leases.items) {
    if (TextAt(lease, "spec.holderIdentity") == holder) {
      own = TextAt(lease, "metadata.name");
    } else if (LabelOf(lease, kNodeLabel) == ValidDeviceName(node_name_) &&
               LabelOf(lease, kClaimLabel) != claim.uid &&
               !granted.contains(LabelOf(lease, kClaimLabel)) && IsOld(lease)) {
      // Its claim was never granted, or ended while we could not say so.
      RETURN_IF_ERROR(Delete(lease));
      continue;
    }
    taken.insert(TextAt(lease, "metadata.name"));
  }

  ASSIGN_OR_RETURN(Json lease, NewLease(subnet_label, holder, claim));
  const AddressRange range(pool);
  absl::Status failure;
  const std::optional<IpPrefix> address =
      range.Find([&](const IpPrefix& candidate) {
        const std::string name = LeaseName(candidate);
        if (taken.contains(name)) return name == own;
        lease["metadata"]["name"] = name;
        const absl::Status status = api_->Create(LeasesPath(), lease).status();
        // Another node has just taken it.
        if (absl::IsAborted(status)) return false;
        failure = status;
        return true;
      });
  RETURN_IF_ERROR(WithContext(failure, "take an address"));
  if (!address)
    return absl::FailedPreconditionError(
        absl::StrCat("the address pool ", range.ToString(),
                     " is exhausted; the pod starts when another claim has "
                     "freed an address"));
  return address->ToString();
}

absl::Status AddressBook::Free(const std::string& claim_uid) {
  ASSIGN_OR_RETURN(const ObjectList leases,
                   api_->List({.path = LeasesPath(),
                               .label_selector = absl::StrCat(
                                   kClaimLabel, "=", claim_uid, ",", kNodeLabel,
                                   "=", ValidDeviceName(node_name_))}));
  for (const Json& lease : leases.items) RETURN_IF_ERROR(Delete(lease));
  return absl::OkStatus();
}

}  // namespace drawbridge

#include "unprivileged-agent/net/address_book.h"

#include <sys/socket.h>

#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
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
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kube/objects.h"
#include "unprivileged-agent/net/address_range.h"

namespace drawbridge {
namespace {

constexpr int kAddressFormatVersion = 1;
constexpr char kVersionAnnotation[] = "drawbridge.dra/format-version";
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

std::optional<IpPrefix> AddressOf(const Json& lease, const IpPrefix& subnet) {
  const std::string digits(
      absl::StripPrefix(TextAt(lease, "metadata.name"), "address-"));
  std::optional<IpPrefix> address =
      subnet.family == AF_INET
          ? ParseIpAddress(absl::StrReplaceAll(digits, {{"-", "."}}))
          : IpPrefix{AF_INET6, absl::HexStringToBytes(digits)};
  if (!address || address->bytes.size() != subnet.bytes.size())
    return std::nullopt;
  address->length = subnet.length;
  return address;
}

bool IsOld(const Json& lease) {
  absl::Time created;
  return absl::ParseTime(absl::RFC3339_full,
                         TextAt(lease, "metadata.creationTimestamp"), &created,
                         nullptr) &&
         absl::Now() - created > kTimeToGrant;
}

}  // namespace

absl::Status AddressBook::Delete(const Json& lease) {
  return api_->Delete(absl::StrCat(LeasesPath(name_space_), "/",
                                   UrlEscape(TextAt(lease, "metadata.name"))),
                      lease);
}

// Its claim was never granted, or ended while we could not say so.
bool AddressBook::IsAbandoned(const Json& lease,
                              const std::set<std::string>& granted) const {
  const std::string claim_uid =
      TextOfKey(lease, "metadata.labels", kClaimLabel);
  return TextOfKey(lease, "metadata.labels", kNodeLabel) ==
             ValidDeviceName(node_name_) &&
         TextOfKey(lease, "metadata.annotations", kVersionAnnotation) ==
             absl::StrCat(kAddressFormatVersion) &&
         !granted.contains(claim_uid) && !asked_at_.contains(claim_uid) &&
         IsOld(lease);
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
      {kVersionAnnotation, absl::StrCat(kAddressFormatVersion)},
      {"drawbridge.dra/claim",
       absl::StrCat(claim.name_space, "/", claim.name)}};
  lease["metadata"]["ownerReferences"].push_back(
      OwnedByNode(node_name_, TextAt(node, "metadata.uid")));
  return lease;
}

absl::StatusOr<std::string> AddressBook::Take(
    const v1::NetConfig::AddressPool& pool, const ObjectRef& claim, int device,
    const std::set<std::string>& granted) {
  absl::MutexLock lock(&mutex_);
  std::erase_if(asked_at_, [](const auto& entry) {
    return absl::Now() - entry.second > kTimeToGrant;
  });
  asked_at_[claim.uid] = absl::Now();
  const IpPrefix subnet = ParseIpPrefix(pool.subnet())->Network();
  const std::string subnet_label = StableHash(subnet.ToString());
  const std::string holder =
      absl::StrCat(node_name_, "/", claim.uid, "/", device);
  ASSIGN_OR_RETURN(const ObjectList leases,
                   api_->List({.path = LeasesPath(name_space_),
                               .label_selector = absl::StrCat(kSubnetLabel, "=",
                                                              subnet_label)}));
  const AddressRange range(pool);
  std::set<std::string> taken;
  for (const Json& lease : leases.items) {
    if (const std::optional<IpPrefix> own = AddressOf(lease, subnet);
        TextAt(lease, "spec.holderIdentity") == holder && own &&
        range.Contains(*own))
      return own->ToString();
    if (IsAbandoned(lease, granted)) {
      RETURN_IF_ERROR(Delete(lease));
    } else {
      taken.insert(TextAt(lease, "metadata.name"));
    }
  }

  ASSIGN_OR_RETURN(Json lease, NewLease(subnet_label, holder, claim));
  absl::Status failure;
  const std::optional<IpPrefix> address =
      range.Find([&](const IpPrefix& candidate) {
        const std::string name = LeaseName(candidate);
        if (taken.contains(name)) return false;
        lease["metadata"]["name"] = name;
        const absl::Status status =
            api_->Create(LeasesPath(name_space_), lease).status();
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
                   api_->List({.path = LeasesPath(name_space_),
                               .label_selector = absl::StrCat(
                                   kClaimLabel, "=", claim_uid, ",", kNodeLabel,
                                   "=", ValidDeviceName(node_name_))}));
  for (const Json& lease : leases.items) RETURN_IF_ERROR(Delete(lease));
  return absl::OkStatus();
}

}  // namespace drawbridge

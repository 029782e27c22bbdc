#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_ADDRESS_BOOK_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_ADDRESS_BOOK_H_

#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Hands out the addresses of pools. Each is a Lease in Drawbridge's namespace,
// named after it, so the API server lets only one claim of the cluster have it.
// Safe from any thread.
class AddressBook {
 public:
  AddressBook(ApiClient* api, std::string name_space, std::string node_name)
      : api_(api),
        name_space_(std::move(name_space)),
        node_name_(std::move(node_name)) {}

  // The same again for the same `device` of the claim. `granted` are the uids
  // of the claims that this node has prepared.
  absl::StatusOr<std::string> Take(const v1::NetConfig::AddressPool& pool,
                                   const ObjectRef& claim, int device,
                                   const std::set<std::string>& granted);

  // All that this node has taken for the claim.
  absl::Status Free(const std::string& claim_uid);

 private:
  absl::Status Delete(const Json& lease);
  bool IsAbandoned(const Json& lease,
                   const std::set<std::string>& granted) const;
  absl::StatusOr<Json> NewLease(const std::string& subnet_label,
                                const std::string& holder,
                                const ObjectRef& claim);

  ApiClient* api_;
  const std::string name_space_;
  const std::string node_name_;
  // Keeps this node's claims from racing for one address.
  absl::Mutex mutex_;
  // By uid: the claims that have lately asked, and so may be granted any
  // moment.
  std::map<std::string, absl::Time> asked_at_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_ADDRESS_BOOK_H_

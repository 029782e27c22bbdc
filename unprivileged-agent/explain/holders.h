#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_HOLDERS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_HOLDERS_H_

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Claims, each with the names of what it holds that the pod needs.
class Holders {
 public:
  void Add(const Json& claim, std::string held);
  void Add(const MappedDevice& device);

  bool empty() const { return held_.empty(); }
  bool AnyOf(const std::function<bool(const Json& claim)>& test) const;

  // "lab0 on node1: pod default/a (claim a)", for each of the first few claims.
  std::vector<std::string> Lines(const ClusterView& view) const;

 private:
  std::map<const Json*, std::set<std::string>> held_;
};

// The uids of the pods that a claim is reserved for.
std::set<std::string> UsersOf(const Json& claim);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_HOLDERS_H_

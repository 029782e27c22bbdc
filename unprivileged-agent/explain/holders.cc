#include "unprivileged-agent/explain/holders.h"

#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

// "pod default/a (claim a)".
std::string DescribeHolder(const Json& claim, const ClusterView& view) {
  const std::string name_space = TextAt(claim, "metadata.namespace");
  std::set<std::string> users;
  for (const Json& user : ListAt(claim, "status.reservedFor")) {
    if (TextAt(user, "uid") == TextAt(view.pod, "metadata.uid")) continue;
    const Json* pod = view.Find(view.pods, TextAt(user, "name"));
    const bool is_ending = pod != nullptr && HasEndedOrIsEnding(*pod) &&
                           TextAt(*pod, "metadata.uid") == TextAt(user, "uid");
    users.insert(absl::StrCat(absl::StripSuffix(TextAt(user, "resource"), "s"),
                              " ", name_space, "/", TextAt(user, "name"),
                              is_ending ? ", which is ending" : ""));
  }
  const std::string name = TextAt(claim, "metadata.name");
  if (users.empty())
    return absl::StrCat("claim ", name_space, "/", name,
                        ", which no other pod uses");
  return absl::StrCat(Listed(users, 3), " (claim ", name, ")");
}

}  // namespace

void Holders::Add(const Json& claim, std::string held) {
  held_[&claim].insert(std::move(held));
}

void Holders::Add(const MappedDevice& device) {
  for (const DeviceUse& use : device.uses) {
    std::string held;
    for (const auto& entry : JsonAt(*use.result, "consumedCapacity").items())
      absl::StrAppend(&held, TextAt(entry.value(), ""), " ",
                      entry.key().substr(entry.key().find('/') + 1), " of ");
    Add(*use.claim, held + device.Describe());
  }
}

bool Holders::AnyOf(const std::function<bool(const Json&)>& test) const {
  return std::ranges::any_of(
      held_, [&](const auto& entry) { return test(*entry.first); });
}

std::vector<std::string> Holders::Lines(const ClusterView& view) const {
  std::vector<std::string> lines;
  lines.reserve(held_.size());
  for (const auto& [claim, held] : held_)
    lines.push_back(
        absl::StrCat(Listed(held, 3), ": ", DescribeHolder(*claim, view)));
  std::ranges::sort(lines);
  return FirstLines(std::move(lines));
}

std::set<std::string> UsersOf(const Json& claim) {
  std::set<std::string> uids;
  for (const Json& user : ListAt(claim, "status.reservedFor"))
    uids.insert(TextAt(user, "uid"));
  return uids;
}

}  // namespace drawbridge

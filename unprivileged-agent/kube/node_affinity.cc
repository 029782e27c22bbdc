#include "unprivileged-agent/kube/node_affinity.h"

#include <algorithm>
#include <string>

#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// `value` is null if the node lacks the key.
bool Meets(const Json& value, const Json& requirement) {
  const std::string test = TextAt(requirement, "operator");
  const bool is_listed =
      std::ranges::count(ListAt(requirement, "values"), value) > 0;
  if (test == "In") return is_listed;
  if (test == "NotIn") return !is_listed;
  return value.is_null() == (test == "DoesNotExist");
}

}  // namespace

bool MayRunOn(const Json& pod, const Json& node) {
  const Json& labels = JsonAt(node, "metadata.labels");
  auto label = [&](const std::string& key) {
    return labels.contains(key) ? labels.at(key) : Json();
  };
  for (const auto& entry : JsonAt(pod, "spec.nodeSelector").items()) {
    if (label(entry.key()) != entry.value()) return false;
  }
  const Json::array_t& terms = ListAt(
      pod,
      "spec.affinity.nodeAffinity."
      "requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
  return terms.empty() || std::ranges::any_of(terms, [&](const Json& term) {
           return std::ranges::all_of(ListAt(term, "matchExpressions"),
                                      [&](const Json& one) {
                                        return Meets(label(TextAt(one, "key")),
                                                     one);
                                      }) &&
                  std::ranges::all_of(
                      ListAt(term, "matchFields"), [&](const Json& one) {
                        return Meets(JsonAt(node, "metadata.name"), one);
                      });
         });
}

}  // namespace drawbridge

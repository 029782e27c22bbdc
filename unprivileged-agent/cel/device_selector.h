// Evaluates DRA's selectors, in the subset of CEL that docs/why.md lists. A
// result is either the scheduler's own or kUnknown.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_DEVICE_SELECTOR_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_DEVICE_SELECTOR_H_

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "unprivileged-agent/cel/syntax.h"
#include "unprivileged-agent/cel/value.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// What a selector's `device` stands for.
struct SelectedDevice {
  std::string driver;
  // An entry of a ResourceSlice's spec.devices.
  const Json* entry = nullptr;
  // The device may have attributes and capacities that the entry lacks.
  bool is_partial = false;

  // The entry of "attributes" or "capacity" for a DOMAIN/NAME, or for a bare
  // name of the driver's. Null if there is none.
  const Json& Find(const std::string& field, const std::string& name) const;
};

// One selector, or one term of it.
class DeviceSelector {
 public:
  // The terms that `expression` joins with &&. A device matches if each is
  // true. An expression that cannot be parsed is one term, which is unknown.
  static std::vector<DeviceSelector> TermsOf(absl::string_view expression);

  const std::string& text() const { return text_; }

  // A bool, a failure or unknown. Adds the DOMAIN/NAME of each attribute that
  // it has looked for to `attributes`, if that is given.
  CelValue Evaluate(const SelectedDevice& device,
                    std::set<std::string>* attributes = nullptr) const;

 private:
  DeviceSelector(absl::string_view text, CelNode root)
      : text_(text), root_(std::move(root)) {}

  std::string text_;
  CelNode root_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_DEVICE_SELECTOR_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_VALUE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_VALUE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"

namespace drawbridge {

// A value of CEL, the language of DRA's selectors.
struct CelValue {
  enum class Kind {
    // The result of anything outside the subset. It stands for any value, and
    // for a failure too.
    kUnknown,
    // A failure that the scheduler would also have.
    kError,
    kBool,
    kInt,
    kString,
    kQuantity,
    kVersion,
    kList,
    kOptional,
    // `device`; its `attributes` or `capacity`; and one domain of those.
    kDevice,
    kDomains,
    kDomain,
  };

  static CelValue Unknown(std::string what) {
    return {.kind = Kind::kUnknown, .text = std::move(what)};
  }
  static CelValue Bool(bool value) {
    return {.kind = Kind::kBool, .number = value ? 1 : 0};
  }
  static CelValue Int(absl::int128 value) {
    if (value != static_cast<int64_t>(value)) return Unknown("an overflow");
    return {.kind = Kind::kInt, .number = value};
  }
  static CelValue String(std::string value) {
    return {.kind = Kind::kString, .text = std::move(value)};
  }
  static CelValue Holding(Kind kind, std::vector<CelValue> items) {
    return {.kind = kind,
            .items = std::make_shared<std::vector<CelValue>>(std::move(items))};
  }

  bool has_value() const {
    return kind != Kind::kUnknown && kind != Kind::kError;
  }
  bool Is(bool value) const {
    return kind == Kind::kBool && (number != 0) == value;
  }

  Kind kind = Kind::kUnknown;
  // Of a bool or an int, a quantity's thousandths, or a version's rank.
  absl::int128 number = 0;
  // Of a string; a domain's name; a failure's message; or what was unknown.
  std::string text;
  // Of kDomains and kDomain: "attributes" or "capacity".
  std::string field;
  // Of a list, or the one of an optional that has a value.
  std::shared_ptr<const std::vector<CelValue>> items;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CEL_VALUE_H_

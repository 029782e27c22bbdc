#include "unprivileged-agent/cel/functions.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/text.h"
#include "re2/re2.h"
#include "unprivileged-agent/cel/syntax.h"
#include "unprivileged-agent/cel/value.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

using Kind = CelValue::Kind;
using Result = std::optional<CelValue>;

bool IsScalar(const CelValue& value) {
  return value.kind == Kind::kBool || value.kind == Kind::kInt ||
         value.kind == Kind::kString;
}

bool IsAscii(const CelValue& value) {
  return value.kind == Kind::kString &&
         std::ranges::all_of(value.text, absl::ascii_isascii);
}

// Scalars of two types are unequal. Quantities and versions can fail instead.
std::optional<bool> Equals(const CelValue& a, const CelValue& b) {
  if ((IsScalar(a) && IsScalar(b)) ||
      (a.kind == b.kind &&
       (a.kind == Kind::kQuantity || a.kind == Kind::kVersion)))
    return a.kind == b.kind && a.number == b.number && a.text == b.text;
  return std::nullopt;
}

Result Contains(const CelValue& list, const CelValue& wanted) {
  for (const CelValue& item : *list.items) {
    const std::optional<bool> is_equal = Equals(wanted, item);
    if (!is_equal) return std::nullopt;
    if (*is_equal) return CelValue::Bool(true);
  }
  return CelValue::Bool(false);
}

Result Compare(const std::string& name, const CelValue& a, const CelValue& b) {
  const auto left = std::tie(a.number, a.text);
  const auto right = std::tie(b.number, b.text);
  const bool is_less = left < right;
  const bool is_greater = right < left;
  if (a.kind == Kind::kQuantity || a.kind == Kind::kVersion) {
    if (name == "isLessThan") return CelValue::Bool(is_less);
    if (name == "isGreaterThan") return CelValue::Bool(is_greater);
    if (name == "compareTo") return CelValue::Int(is_greater - is_less);
  } else if (IsScalar(a)) {
    if (name == "<") return CelValue::Bool(is_less);
    if (name == ">") return CelValue::Bool(is_greater);
    if (name == "<=") return CelValue::Bool(!is_greater);
    if (name == ">=") return CelValue::Bool(!is_less);
  }
  return std::nullopt;
}

Result OfInts(const std::string& name, absl::int128 a, absl::int128 b) {
  if (name == "+") return CelValue::Int(a + b);
  if (name == "-") return CelValue::Int(a - b);
  if (name == "*") return CelValue::Int(a * b);
  if (name == "/" && b > 0) return CelValue::Int(a / b);
  if (name == "%" && b > 0) return CelValue::Int(a % b);
  return std::nullopt;
}

Result OfStrings(const std::string& name, const std::string& a,
                 const std::string& b) {
  if (name == "startsWith") return CelValue::Bool(a.starts_with(b));
  if (name == "endsWith") return CelValue::Bool(a.ends_with(b));
  if (name == "contains") return CelValue::Bool(absl::StrContains(a, b));
  if (name == "+" && a.size() + b.size() <= kMaxCelSize)
    return CelValue::String(a + b);
  if (name == "split" && !b.empty()) {
    std::vector<CelValue> parts;
    for (absl::string_view part : absl::StrSplit(a, b))
      parts.push_back(CelValue::String(std::string(part)));
    return CelValue::Holding(Kind::kList, std::move(parts));
  }
  if (name == "matches") {
    if (const RE2 pattern(b, RE2::Quiet); pattern.ok())
      return CelValue::Bool(RE2::PartialMatch(a, pattern));
  }
  return std::nullopt;
}

Result OfTwo(const std::string& name, const CelValue& a, const CelValue& b) {
  if (name == "==" || name == "!=") {
    const std::optional<bool> is_equal = Equals(a, b);
    if (!is_equal) return std::nullopt;
    return CelValue::Bool(*is_equal == (name == "=="));
  }
  if (name == "in" && b.kind == Kind::kList) return Contains(b, a);
  if (name == "[]" && a.kind == Kind::kList && b.kind == Kind::kInt &&
      b.number >= 0 && b.number < a.items->size())
    return (*a.items)[static_cast<size_t>(b.number)];
  if (a.kind != b.kind) return std::nullopt;
  if (Result order = Compare(name, a, b)) return order;
  if (a.kind == Kind::kInt) return OfInts(name, a.number, b.number);
  if (a.kind == Kind::kString) return OfStrings(name, a.text, b.text);
  return std::nullopt;
}

Result OfOne(const std::string& name, const CelValue& a) {
  if (name == "!" && a.kind == Kind::kBool) return CelValue::Bool(a.Is(false));
  if (name == "-" && a.kind == Kind::kInt) return CelValue::Int(-a.number);
  if (name == "size" && a.kind == Kind::kList)
    return CelValue::Int(a.items->size());
  if (a.kind == Kind::kOptional) {
    if (name == "hasValue") return CelValue::Bool(!a.items->empty());
    if (name == "value" && !a.items->empty()) return a.items->front();
  }
  if (!IsAscii(a)) return std::nullopt;
  if (name == "size") return CelValue::Int(a.text.size());
  if (name == "lowerAscii")
    return CelValue::String(absl::AsciiStrToLower(a.text));
  if (name == "upperAscii")
    return CelValue::String(absl::AsciiStrToUpper(a.text));
  if (name == "quantity") return CelQuantity(a.text);
  if (name == "semver") return CelVersion(a.text);
  return std::nullopt;
}

}  // namespace

CelValue ApplyCelFunction(const std::string& name,
                          const std::vector<CelValue>& arguments) {
  Result result;
  if (arguments.size() == 1) result = OfOne(name, arguments[0]);
  if (arguments.size() == 2) result = OfTwo(name, arguments[0], arguments[1]);
  return result ? *result : CelValue::Unknown("this use of " + Quoted(name));
}

CelValue CelQuantity(const Json& text) {
  const std::optional<absl::int128> millis = ParseExactMillis(text);
  if (!millis) return CelValue::Unknown("the quantity " + DumpJson(text));
  return {.kind = Kind::kQuantity, .number = *millis};
}

CelValue CelVersion(absl::string_view text) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, '.');
  absl::int128 rank = 0;
  for (const absl::string_view part : parts) {
    uint32_t number = 0;
    if (parts.size() != 3 || !absl::SimpleAtoi(part, &number) ||
        absl::StrCat(number) != part)
      return CelValue::Unknown("the version " + Quoted(text));
    rank = (rank << 32) + number;
  }
  return {.kind = Kind::kVersion, .number = rank};
}

}  // namespace drawbridge

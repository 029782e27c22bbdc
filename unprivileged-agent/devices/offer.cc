#include "unprivileged-agent/devices/offer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/text.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr size_t kMaxIdentifierSize = 32;

// DOMAIN/IDENTIFIER, where the identifier is one of C's.
std::string QualifiedName(const std::string& name, const std::string& driver) {
  const size_t slash = name.find('/');
  std::string domain = name.substr(0, slash);
  std::string identifier = name.substr(slash + 1);
  if (slash == std::string::npos || domain.size() > 63 ||
      !IsDnsSubdomain(domain)) {
    domain = driver;
    identifier = name;
  }
  std::ranges::replace_if(
      identifier, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  if (identifier.empty() || absl::ascii_isdigit(identifier[0]))
    identifier.insert(0, "_");
  return absl::StrCat(domain, "/", identifier.substr(0, kMaxIdentifierSize));
}

Json AttributeValue(const Attribute& attribute) {
  if (const auto* number = std::get_if<int64_t>(&attribute.value))
    return {{"int", *number}};
  if (const auto* on = std::get_if<bool>(&attribute.value))
    return {{"bool", *on}};
  if (const auto* version = std::get_if<SemanticVersion>(&attribute.value))
    return {{"version", version->text}};
  if (const auto* numbers = std::get_if<std::vector<int64_t>>(&attribute.value))
    return {{"ints", *numbers}};
  if (const auto* texts =
          std::get_if<std::vector<std::string>>(&attribute.value))
    return {{"strings", *texts}};
  return {{"string", Printable(std::get<std::string>(attribute.value))
                         .substr(0, kMaxAttributeSize)}};
}

}  // namespace

std::optional<SemanticVersion> ToSemanticVersion(absl::string_view text) {
  std::vector<uint32_t> numbers;
  for (absl::string_view part : absl::StrSplit(
           text.substr(0, text.find_first_not_of("0123456789.")), '.')) {
    uint32_t number = 0;
    if (!absl::SimpleAtoi(part, &number)) break;
    numbers.push_back(number);
  }
  if (numbers.empty()) return std::nullopt;
  numbers.resize(3);
  return SemanticVersion{absl::StrJoin(numbers, ".")};
}

std::string StableHash(absl::string_view text) {
  return absl::StrFormat("%08x", Fnv1a(text));
}

std::string ValidDeviceName(absl::string_view name) {
  if (IsDnsLabel(name)) return std::string(name);
  std::string label = absl::AsciiStrToLower(name.substr(0, 54));
  std::ranges::replace_if(
      label, [](char c) { return !absl::ascii_isalnum(c); }, '-');
  absl::StrAppend(&label, "-", StableHash(name));
  return label.substr(label.find_first_not_of('-'));
}

std::string JoinToFit(std::vector<std::string> items) {
  std::ranges::sort(items);
  std::string joined;
  for (const std::string& item : items) {
    std::string longer = absl::StrCat(joined, joined.empty() ? "" : ",", item);
    if (longer.size() > kMaxAttributeSize) break;
    joined = std::move(longer);
  }
  return joined;
}

Json SliceDevice(const Offer& offer, const std::string& driver) {
  Json device = offer.fields;
  device["name"] = ValidDeviceName(offer.name);
  for (const auto& [name, quantity] : offer.capacity)
    device["capacity"][QualifiedName(name, driver)]["value"] = quantity;
  for (const bool essential : {true, false}) {
    for (const Attribute& attribute : offer.attributes) {
      if (attribute.essential != essential) continue;
      Json& attributes = device["attributes"];
      if (attributes.size() + offer.capacity.size() < kMaxAttributes)
        attributes.emplace(QualifiedName(attribute.name, driver),
                           AttributeValue(attribute));
    }
  }
  if (!offer.trouble.empty())
    device["taints"].push_back(
        {{"key", UnhealthyTaint(driver)}, {"effect", "NoSchedule"}});
  return device;
}

}  // namespace drawbridge

#include "unprivileged-agent/dev/udev_rule.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "rules/dev_grant.h"
#include "unprivileged-agent/dev/udev_device.h"

namespace drawbridge {
namespace {

using Key = UdevTerm::Key;

// A regular expression for any of the term's globs, in which nothing matches a
// "/".
std::string ExpressionOf(const UdevTerm& term) {
  return absl::StrJoin(
      term.alternatives, "|", [](std::string* text, const std::string& glob) {
        text->append(
            absl::StrReplaceAll(absl::StripPrefix(glob, "0x"), {{"*", "[^/]*"},
                                                                {"?", "[^/]"},
                                                                {"[!", "[^"},
                                                                {".", "[.]"},
                                                                {"+", "[+]"},
                                                                {"(", "[(]"},
                                                                {")", "[)]"},
                                                                {"$", "[$]"}}));
      });
}

// Empty if no attribute of a device has what the term looks at.
std::string SelectorFor(const UdevTerm& term) {
  const std::map<std::string, std::string> attributes = {
      {"idVendor", "UDEV_VENDOR_ID"},
      {"vendor", "UDEV_VENDOR_ID"},
      {"idProduct", "UDEV_PRODUCT_ID"},
      {"device", "UDEV_PRODUCT_ID"},
      {"serial", "UDEV_SERIAL"}};
  constexpr absl::string_view kOfDriver =
      R"(!device.attributes["dev.drawbridge.dra"])";
  if (term.key == Key::kAttr && attributes.contains(term.argument))
    return absl::StrCat(kOfDriver, ".?", attributes.at(term.argument),
                        R"(.orValue("").matches()",
                        Quoted("^(" + ExpressionOf(term) + ")$"), ")");
  if (term.key == Key::kKernel)
    return absl::StrCat(kOfDriver, ".UDEV_DEVPATH.matches(",
                        Quoted("/(" + ExpressionOf(term) + ")(/|$)"), ")");
  return "";
}

// What would do the work of all the rule's negated terms about ancestors, as
// the end of a sentence.
std::string SelectorAdvice(const UdevRule& rule) {
  std::vector<std::string> selectors;
  for (const UdevTerm& term : rule) {
    if (term.is_on_ancestors && term.is_negated)
      selectors.push_back(SelectorFor(term));
  }
  if (std::ranges::count(selectors, "") > 0) return "";
  return ", or drop the negated terms and give claims the selector " +
         absl::StrJoin(selectors, " && ");
}

// To udev, any one ancestor that differs satisfies such a term, and there
// nearly always is one.
absl::Status CheckNegations(const UdevRule& rule) {
  const auto negated = std::ranges::find_if(rule, [](const UdevTerm& term) {
    return term.is_on_ancestors && term.is_negated;
  });
  if (negated == rule.end() ||
      std::ranges::any_of(rule, [](const UdevTerm& term) {
        return term.is_on_ancestors && !term.is_negated;
      }))
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "column ", negated->column,
      ": alone, this would exclude nothing, since any other "
      "ancestor, such as a hub, satisfies it. Add a term with == "
      "that says which ancestor is meant, such as SUBSYSTEMS==\"usb\"",
      SelectorAdvice(rule)));
}

class RuleParser {
 public:
  explicit RuleParser(absl::string_view text)
      : size_(text.size()), rest_(text) {}

  absl::StatusOr<UdevRule> Parse() {
    UdevRule rule;
    do {
      UdevTerm& term = rule.emplace_back();
      RETURN_IF_ERROR(ParseKey(&term));
      term.is_negated = Take("!=");
      if (!term.is_negated && !Take("=="))
        return Fault("expected == or !=; a rule can only match");
      RETURN_IF_ERROR(ParseValue(&term));
    } while (Take(",") && !AtEnd());
    if (!AtEnd()) return Fault("expected a comma");
    RETURN_IF_ERROR(CheckNegations(rule));
    return rule;
  }

 private:
  size_t column() const { return size_ - rest_.size() + 1; }

  absl::Status Fault(absl::string_view problem) const {
    return absl::InvalidArgumentError(
        absl::StrCat("column ", column(), ": ", problem));
  }

  bool AtEnd() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return rest_.empty();
  }

  bool Take(absl::string_view text) {
    return !AtEnd() && absl::ConsumePrefix(&rest_, text);
  }

  absl::Status ParseKey(UdevTerm* term) {
    const std::map<absl::string_view, Key> keys = {
        {"DEVPATH", Key::kDevpath},
        {"KERNEL", Key::kKernel},
        {"SUBSYSTEM", Key::kSubsystem},
        {"DRIVER", Key::kDriver},
        {"TAG", Key::kTag},
        {"ATTR", Key::kAttr},
        {"ENV", Key::kEnv}};
    if (AtEnd()) return Fault("expected a term, such as SUBSYSTEM==\"tty\"");
    term->column = column();
    const absl::string_view word =
        rest_.substr(0, rest_.find_first_of("{=!+-:, \""));
    const auto key = keys.find(absl::StripSuffix(word, "S"));
    if (key == keys.end() || word == "DEVPATHS" || word == "ENVS")
      return Fault(absl::StrCat(
          Quoted(word),
          " cannot be evaluated; the keys are DEVPATH, ENV, and with or "
          "without a final S, KERNEL, SUBSYSTEM, DRIVER, TAG and ATTR"));
    term->key = key->second;
    term->is_on_ancestors = word != key->first;
    rest_.remove_prefix(word.size());
    if (term->key != Key::kAttr && term->key != Key::kEnv)
      return absl::OkStatus();
    if (!Take("{") || !absl::StrContains(rest_, '}'))
      return Fault("expected a name in braces");
    term->argument = std::string(rest_.substr(0, rest_.find('}')));
    if (!IsPlainPath("/" + term->argument) ||
        term->argument.find_first_of("*[$%") != std::string::npos)
      return Fault(
          "expected a plain name, with no wildcard, substitution or \"..\"");
    if (term->key == Key::kEnv &&
        std::set<std::string>{"ACTION", "SEQNUM", "DEVPATH_OLD", "SYNTH_UUID"}
            .contains(term->argument))
      return Fault(
          "only an event has this variable, and a rule here is about devices");
    rest_.remove_prefix(term->argument.size() + 1);
    return absl::OkStatus();
  }

  absl::Status ParseValue(UdevTerm* term) {
    if (!Take("\"")) return Fault("expected a value in double quotes");
    std::string value;
    for (; !rest_.empty() && rest_[0] != '"'; rest_.remove_prefix(1)) {
      if (absl::StartsWith(rest_, "\\\"")) rest_.remove_prefix(1);
      value += rest_[0];
    }
    if (!Take("\"")) return Fault("the value has no closing quote");
    term->alternatives = absl::StrSplit(value, '|');
    return absl::OkStatus();
  }

  const size_t size_;
  absl::string_view rest_;
};

// A missing attribute is neither equal nor unequal to anything.
std::optional<std::vector<std::string>> ValuesOf(const UdevTerm& term,
                                                 const UdevDevice& device) {
  switch (term.key) {
    case Key::kDevpath:
      return std::vector{device.devpath()};
    case Key::kKernel:
      return std::vector{device.kernel_name()};
    case Key::kSubsystem:
      return std::vector{device.Subsystem()};
    case Key::kDriver:
      return std::vector{device.Driver()};
    case Key::kTag:
      return device.Tags();
    case Key::kEnv:
      return std::vector{device.Variable(term.argument)};
    case Key::kAttr:
      break;
  }
  std::optional<std::string> value = device.Attribute(term.argument);
  if (!value) return std::nullopt;
  // Padding counts only if the rule has it.
  if (!term.alternatives.back().ends_with(' '))
    absl::StripTrailingAsciiWhitespace(&*value);
  return std::vector{*value};
}

// Unset if the device cannot tell.
std::optional<bool> HasValue(const UdevTerm& term, const UdevDevice& device) {
  const std::optional<std::vector<std::string>> values = ValuesOf(term, device);
  if (!values || (term.NeedsDatabase() && device.AwaitsUdev()))
    return std::nullopt;
  return std::ranges::any_of(*values, [&](const std::string& value) {
    return std::ranges::any_of(term.alternatives,
                               [&](const std::string& pattern) {
                                 return GlobMatches(pattern, value);
                               });
  });
}

// Whether the device can tell of each term about ancestors, and has all that
// those with == ask for.
bool IsMeantAncestor(const UdevRule& rule, const UdevDevice& device) {
  return std::ranges::all_of(rule, [&](const UdevTerm& term) {
    if (!term.is_on_ancestors) return true;
    const std::optional<bool> has_value = HasValue(term, device);
    return has_value && (term.is_negated || *has_value);
  });
}

}  // namespace

bool UdevTerm::NeedsDatabase() const {
  const std::set<std::string> from_kernel = {
      "BUSNUM", "DEVMODE", "DEVNAME",   "DEVNUM",    "DEVPATH", "DEVTYPE",
      "DRIVER", "IFINDEX", "INTERFACE", "MAJOR",     "MINOR",   "MODALIAS",
      "NAME",   "PHYS",    "PRODUCT",   "SUBSYSTEM", "TYPE",    "UNIQ"};
  return key == Key::kTag ||
         (key == Key::kEnv && !from_kernel.contains(argument) &&
          !argument.starts_with("PCI_") && !argument.starts_with("HID_") &&
          !argument.starts_with("OF_"));
}

absl::StatusOr<UdevRule> ParseUdevRule(absl::string_view text) {
  return RuleParser(text).Parse();
}

bool RuleMatches(const UdevRule& rule, const UdevDevice& device) {
  if (!std::ranges::all_of(rule, [&](const UdevTerm& term) {
        return term.is_on_ancestors ||
               HasValue(term, device) == !term.is_negated;
      }))
    return false;
  bool has_match = false;
  for (std::optional<UdevDevice> one = device; one; one = one->Parent()) {
    // Any device up to the nearest one that is meant can exclude. Only a name
    // means one device, however far up that is.
    for (const UdevTerm& term : rule) {
      if (term.is_on_ancestors && term.is_negated &&
          (!has_match || term.key == Key::kKernel) &&
          HasValue(term, *one) == true)
        return false;
    }
    has_match = has_match || IsMeantAncestor(rule, *one);
  }
  return has_match;
}

bool RuleExcludes(const UdevRule& rule, const UdevDevice& device) {
  return std::ranges::any_of(rule, [&](const UdevTerm& term) {
    return !term.is_on_ancestors && term.is_negated &&
           HasValue(term, device).value_or(term.NeedsDatabase());
  });
}

}  // namespace drawbridge

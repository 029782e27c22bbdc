#include "unprivileged-agent/cel/device_selector.h"

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "unprivileged-agent/cel/functions.h"
#include "unprivileged-agent/cel/syntax.h"
#include "unprivileged-agent/cel/value.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using Kind = CelValue::Kind;

// For one device. Nested comprehensions could take for ever.
constexpr size_t kMaxSteps = 20'000;
constexpr size_t kStepsOfPattern = 200;

// What it costs a function to go through `value`.
size_t StepsFor(const CelValue& value) {
  return value.items ? value.items->size() : value.text.size() / 8;
}

CelValue AttributeValue(const Json& entry) {
  if (const Json& value = JsonAt(entry, "bool"); value.is_boolean())
    return CelValue::Bool(value == true);
  if (entry.contains("int")) return CelValue::Int(NumberAt(entry, "int"));
  if (entry.contains("string"))
    return CelValue::String(TextAt(entry, "string"));
  if (entry.contains("version")) return CelVersion(TextAt(entry, "version"));
  return CelValue::Unknown("an attribute that is a list");
}

CelValue Optional(std::vector<CelValue> value) {
  return CelValue::Holding(Kind::kOptional, std::move(value));
}

// The result of && or ||, as it takes in one term after another. In CEL, a term
// that decides wins over any other's failure.
class Junction {
 public:
  explicit Junction(bool deciding)
      : deciding_(deciding), result_(CelValue::Bool(!deciding)) {}

  bool is_decided() const { return result_.Is(deciding_); }
  const CelValue& result() const { return result_; }

  void Add(const CelValue& term) {
    if (is_decided() || term.Is(!deciding_)) return;
    if (term.has_value() && term.kind != Kind::kBool) {
      result_ = CelValue::Unknown("a condition that is not a bool");
    } else if (term.kind != Kind::kError || result_.has_value()) {
      result_ = term;
    }
  }

 private:
  const bool deciding_;
  CelValue result_;
};

class Evaluator {
 public:
  Evaluator(const SelectedDevice& device, std::set<std::string>* attributes)
      : device_(device), attributes_(attributes) {}

  CelValue Evaluate(const CelNode& node) {
    if (++steps_ > kMaxSteps) return TooLong();
    if (node.kind == CelNode::Kind::kLiteral) return node.literal;
    if (node.kind == CelNode::Kind::kVariable) return Variable(node.name);
    if (std::optional<CelValue> result = EvaluateLazily(node)) return *result;
    std::vector<CelValue> values;
    for (const CelNode& argument : node.arguments) {
      values.push_back(Evaluate(argument));
      steps_ += StepsFor(values.back());
    }
    if (node.name == "matches") steps_ += kStepsOfPattern;
    if (steps_ > kMaxSteps) return TooLong();
    // A function that we do not know may be a macro, which can skip a failure.
    for (const CelValue& value : values) {
      if (value.kind == Kind::kUnknown) return UnknownIn(node, value);
    }
    for (const CelValue& value : values) {
      if (value.kind == Kind::kError)
        return MaySkipArguments(node) ? UnknownIn(node, value) : value;
    }
    if (node.kind == CelNode::Kind::kList)
      return CelValue::Holding(Kind::kList, std::move(values));
    if (values.size() == 2) {
      if (node.name == "." || node.name == "[]")
        return Select(values[0], values[1]);
      if (node.name == ".?" || node.name == "[?]")
        return SelectOptionally(values[0], values[1]);
      if (node.name == "in" && values[1].kind != Kind::kList)
        return Has(values[1], values[0]);
    }
    return ApplyCelFunction(node.name, values);
  }

 private:
  static CelValue TooLong() {
    return CelValue::Unknown(absl::StrCat("more than ", kMaxSteps, " steps"));
  }

  // Whether `node` may be a macro or a lazy method that is outside the subset.
  static bool MaySkipArguments(const CelNode& node) {
    return node.kind == CelNode::Kind::kMethod &&
           (node.name == "or" || node.arguments.size() > 2);
  }

  static CelValue UnknownIn(const CelNode& node, const CelValue& argument) {
    return MaySkipArguments(node) ? ApplyCelFunction(node.name, {}) : argument;
  }

  CelValue Variable(const std::string& name) const {
    if (const auto bound = variables_.find(name); bound != variables_.end())
      return bound->second;
    if (name == "device") return {.kind = Kind::kDevice};
    return CelValue::Unknown("the name " + Quoted(name));
  }

  CelValue EvaluateWith(const std::string& name, CelValue value,
                        const CelNode& node) {
    auto outer = variables_.extract(name);
    variables_[name] = std::move(value);
    CelValue result = Evaluate(node);
    variables_.erase(name);
    variables_.insert(std::move(outer));
    return result;
  }

  // The operators and macros that need not evaluate every argument.
  std::optional<CelValue> EvaluateLazily(const CelNode& node) {
    const std::vector<CelNode>& parts = node.arguments;
    if (node.name == "&&" || node.name == "||") {
      Junction junction(node.name == "||");
      for (size_t i = 0; i < parts.size() && !junction.is_decided(); ++i)
        junction.Add(Evaluate(parts[i]));
      return junction.result();
    }
    if (node.name == "?:") {
      CelValue condition = Evaluate(parts[0]);
      if (!condition.has_value()) return condition;
      if (condition.kind != Kind::kBool) return ApplyCelFunction("?:", {});
      return Evaluate(parts[condition.Is(true) ? 1 : 2]);
    }
    if (node.name == "has" && parts.size() == 1 && parts[0].name == ".") {
      CelValue map = Evaluate(parts[0].arguments[0]);
      if (!map.has_value()) return map;
      if (map.kind != Kind::kDomain) return ApplyCelFunction("has", {});
      return Has(map, parts[0].arguments[1].literal);
    }
    if (node.name == "orValue" && parts.size() == 2) {
      CelValue optional = Evaluate(parts[0]);
      if (!optional.has_value()) return optional;
      if (optional.kind != Kind::kOptional)
        return ApplyCelFunction("orValue", {});
      return optional.items->empty() ? Evaluate(parts[1])
                                     : optional.items->front();
    }
    if (node.name == "bind" && parts.size() == 4 && parts[0].name == "cel")
      return EvaluateWith(parts[1].name, Evaluate(parts[2]), parts[3]);
    if ((node.name == "exists" || node.name == "all") && parts.size() == 3)
      return Quantify(node);
    return std::nullopt;
  }

  CelValue Quantify(const CelNode& node) {
    CelValue list = Evaluate(node.arguments[0]);
    if (!list.has_value()) return list;
    if (list.kind != Kind::kList) return ApplyCelFunction(node.name, {});
    Junction junction(node.name == "exists");
    for (const CelValue& item : *list.items) {
      junction.Add(
          EvaluateWith(node.arguments[1].name, item, node.arguments[2]));
      if (junction.is_decided()) break;
      if (steps_ > kMaxSteps) return TooLong();
    }
    return junction.result();
  }

  CelValue Select(const CelValue& map, const CelValue& key) const {
    if (key.kind != Kind::kString) return ApplyCelFunction("[]", {map, key});
    if (map.kind == Kind::kDevice) {
      if (key.text == "driver") return CelValue::String(device_.driver);
      if (key.text == "attributes" || key.text == "capacity")
        return {.kind = Kind::kDomains, .field = key.text};
      if (key.text == "allowMultipleAllocations" && !device_.is_partial)
        return CelValue::Bool(JsonAt(*device_.entry, key.text) == true);
    }
    // A domain that the device lacks is an empty map.
    if (map.kind == Kind::kDomains)
      return {.kind = Kind::kDomain, .text = key.text, .field = map.field};
    if (map.kind != Kind::kDomain)
      return CelValue::Unknown("the field " + Quoted(key.text));
    const std::string name = absl::StrCat(map.text, "/", key.text);
    const Json& entry = device_.Find(map.field, name);
    const bool is_attribute = map.field == "attributes";
    if (is_attribute && attributes_ != nullptr) attributes_->insert(name);
    if (!entry.is_null())
      return is_attribute ? AttributeValue(entry)
                          : CelQuantity(JsonAt(entry, "value"));
    if (device_.is_partial) return CelValue::Unknown(Quoted(name));
    return {.kind = Kind::kError, .text = "no such key: " + key.text};
  }

  CelValue SelectOptionally(const CelValue& map, const CelValue& key) const {
    if (map.kind == Kind::kOptional)
      return map.items->empty() ? map
                                : SelectOptionally(map.items->front(), key);
    CelValue value = Select(map, key);
    if (value.kind == Kind::kError) return Optional({});
    return value.has_value() ? Optional({value}) : value;
  }

  CelValue Has(const CelValue& map, const CelValue& key) const {
    if (key.kind == Kind::kString && map.kind == Kind::kDomain) {
      CelValue value = Select(map, key);
      if (value.kind == Kind::kUnknown && device_.is_partial) return value;
      return CelValue::Bool(value.kind != Kind::kError);
    }
    if (key.kind != Kind::kString || map.kind != Kind::kDomains ||
        device_.is_partial)
      return ApplyCelFunction("in", {});
    for (const auto& entry : JsonAt(*device_.entry, map.field).items()) {
      const size_t slash = entry.key().find('/');
      if (key.text == (slash == std::string::npos
                           ? device_.driver
                           : entry.key().substr(0, slash)))
        return CelValue::Bool(true);
    }
    return CelValue::Bool(false);
  }

  const SelectedDevice& device_;
  std::set<std::string>* attributes_;
  std::map<std::string, CelValue> variables_;
  size_t steps_ = 0;
};

}  // namespace

const Json& SelectedDevice::Find(const std::string& field,
                                 const std::string& name) const {
  const Json& map = JsonAt(*entry, field);
  const std::string bare(absl::StripPrefix(name, driver + "/"));
  for (const std::string& key : {name, bare, absl::StrCat(driver, "/", name)}) {
    if (const auto found = map.find(key); found != map.end()) return *found;
  }
  static const auto* const kNull = new Json();
  return *kNull;
}

std::vector<DeviceSelector> DeviceSelector::TermsOf(
    absl::string_view expression) {
  absl::StatusOr<CelNode> root = ParseCel(expression);
  if (!root.ok())
    return {DeviceSelector(
        expression,
        {.literal = CelValue::Unknown(std::string(root.status().message()))})};
  if (root->name != "&&") return {DeviceSelector(expression, *std::move(root))};
  std::vector<DeviceSelector> terms;
  for (const CelNode& term : root->arguments)
    terms.push_back(
        {expression.substr(term.begin, term.end - term.begin), term});
  return terms;
}

CelValue DeviceSelector::Evaluate(const SelectedDevice& device,
                                  std::set<std::string>* attributes) const {
  Junction whole(/*deciding=*/false);
  whole.Add(Evaluator(device, attributes).Evaluate(root_));
  return whole.result();
}

}  // namespace drawbridge

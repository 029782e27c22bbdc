#include "unprivileged-agent/cel/syntax.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/cel/value.h"

namespace drawbridge {
namespace {

// From the loosest to the tightest. An operator comes before its prefixes.
constexpr std::array<absl::string_view, 5> kOperators = {
    "||", "&&", "== != <= >= < > in", "+ -", "* / %"};

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

absl::Status TooDeep() {
  return absl::OutOfRangeError(
      absl::StrCat("more than ", kMaxCelDepth, " levels of nesting"));
}

CelNode Literal(CelValue value) { return {.literal = std::move(value)}; }

CelNode Call(absl::string_view name, CelNode first) {
  CelNode call{.kind = CelNode::Kind::kCall, .name = std::string(name)};
  call.arguments.push_back(std::move(first));
  return call;
}

class Parser {
 public:
  explicit Parser(absl::string_view text) : text_(text), rest_(text) {}

  absl::StatusOr<CelNode> Whole() {
    ASSIGN_OR_RETURN(CelNode node, Expression());
    if (Position() < text_.size()) return Unexpected();
    return node;
  }

 private:
  // Of the next token.
  size_t Position() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    while (absl::StartsWith(rest_, "//"))
      rest_ = absl::StripLeadingAsciiWhitespace(
          absl::ClippedSubstr(rest_, rest_.find('\n')));
    return text_.size() - rest_.size();
  }

  void Advance(size_t size) {
    rest_.remove_prefix(size);
    token_end_ = text_.size() - rest_.size();
  }

  absl::string_view NextWord() {
    Position();
    return rest_.substr(
        0, std::ranges::find_if_not(rest_, IsNameCharacter) - rest_.begin());
  }

  bool Take(absl::string_view token) {
    const absl::string_view word = NextWord();
    if (IsNameCharacter(token[0]) ? word != token
                                  : !absl::StartsWith(rest_, token))
      return false;
    Advance(token.size());
    return true;
  }

  absl::Status Unexpected() {
    Position();
    return absl::UnimplementedError("the syntax at " +
                                    Quoted(rest_.substr(0, 20)));
  }

  absl::Status Expect(absl::string_view token) {
    return Take(token) ? absl::OkStatus() : Unexpected();
  }

  absl::StatusOr<CelNode> Finish(CelNode node, size_t begin) const {
    node.begin = begin;
    node.end = token_end_;
    for (const CelNode& argument : node.arguments)
      node.depth = std::max(node.depth, argument.depth + 1);
    if (node.depth > kMaxCelDepth) return TooDeep();
    return node;
  }

  absl::StatusOr<CelNode> Expression() {
    const absl::Cleanup leave = [this] { --nesting_; };
    if (++nesting_ > kMaxCelDepth) return TooDeep();
    const size_t begin = Position();
    ASSIGN_OR_RETURN(CelNode condition, Binary(0));
    if (!Take("?")) return condition;
    CelNode choice = Call("?:", std::move(condition));
    ASSIGN_OR_RETURN(choice.arguments.emplace_back(), Binary(0));
    RETURN_IF_ERROR(Expect(":"));
    ASSIGN_OR_RETURN(choice.arguments.emplace_back(), Expression());
    return Finish(std::move(choice), begin);
  }

  absl::string_view TakeOperator(size_t level) {
    for (absl::string_view name : absl::StrSplit(kOperators.at(level), ' ')) {
      if (Take(name)) return name;
    }
    return "";
  }

  absl::StatusOr<CelNode> Binary(size_t level) {
    if (level == kOperators.size()) return Unary();
    const size_t begin = Position();
    ASSIGN_OR_RETURN(CelNode node, Binary(level + 1));
    bool is_chain = false;
    for (absl::string_view name; !(name = TakeOperator(level)).empty();) {
      if (!is_chain) node = Call(name, std::move(node));
      is_chain = name == "&&" || name == "||";
      ASSIGN_OR_RETURN(node.arguments.emplace_back(), Binary(level + 1));
      ASSIGN_OR_RETURN(node, Finish(std::move(node), begin));
    }
    return node;
  }

  absl::StatusOr<CelNode> Unary() {
    const size_t begin = Position();
    const char* sign = absl::StartsWith(rest_, "-") ? "-" : "!";
    int count = 0;
    while (Take(sign)) ++count;
    ASSIGN_OR_RETURN(CelNode node, Member());
    for (; count > 0; --count) {
      ASSIGN_OR_RETURN(node, Finish(Call(sign, std::move(node)), begin));
    }
    return node;
  }

  absl::StatusOr<std::string> Name() {
    const absl::string_view word = NextWord();
    if (word.empty() || absl::ascii_isdigit(word[0])) return Unexpected();
    Advance(word.size());
    return std::string(word);
  }

  absl::Status Arguments(absl::string_view closing, CelNode* node) {
    while (!Take(closing)) {
      ASSIGN_OR_RETURN(node->arguments.emplace_back(), Expression());
      if (!Take(",")) return Expect(closing);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<CelNode> Member() {
    const size_t begin = Position();
    ASSIGN_OR_RETURN(CelNode node, Primary());
    while (true) {
      ASSIGN_OR_RETURN(node, Finish(std::move(node), begin));
      if (Take("[")) {
        node = Call(Take("?") ? "[?]" : "[]", std::move(node));
        ASSIGN_OR_RETURN(node.arguments.emplace_back(), Expression());
        RETURN_IF_ERROR(Expect("]"));
        continue;
      }
      if (!Take(".")) return node;
      node = Call(Take("?") ? ".?" : ".", std::move(node));
      ASSIGN_OR_RETURN(std::string name, Name());
      if (Take("(")) {
        node.kind = CelNode::Kind::kMethod;
        node.name = std::move(name);
        RETURN_IF_ERROR(Arguments(")", &node));
      } else {
        node.arguments.push_back(Literal(CelValue::String(std::move(name))));
      }
    }
  }

  absl::StatusOr<CelNode> String(bool is_raw) {
    const char quote = rest_[0];
    if (absl::StartsWith(rest_, std::string(3, quote))) return Unexpected();
    std::string value;
    for (size_t i = 1; i < rest_.size(); ++i) {
      if (rest_[i] == quote) {
        Advance(i + 1);
        return Literal(CelValue::String(std::move(value)));
      }
      if (rest_[i] == '\\' && !is_raw) {
        ++i;
        if (i == rest_.size() || !absl::StrContains("\\'\"", rest_[i])) break;
      }
      value += rest_[i];
    }
    return Unexpected();
  }

  absl::StatusOr<CelNode> Primary() {
    if (Take("(")) {
      ASSIGN_OR_RETURN(CelNode inner, Expression());
      RETURN_IF_ERROR(Expect(")"));
      return inner;
    }
    if (Take("[")) {
      CelNode list{.kind = CelNode::Kind::kList};
      RETURN_IF_ERROR(Arguments("]", &list));
      return list;
    }
    if (Take("true")) return Literal(CelValue::Bool(true));
    if (Take("false")) return Literal(CelValue::Bool(false));
    const absl::string_view word = NextWord();
    if (int64_t number = 0; absl::SimpleAtoi(word, &number)) {
      Advance(word.size());
      return Literal(CelValue::Int(number));
    }
    if (word.empty() || word == "r") {
      if (rest_.find_first_of("'\"") == word.size()) {
        Advance(word.size());
        return String(/*is_raw=*/!word.empty());
      }
    }
    CelNode node{.kind = CelNode::Kind::kVariable};
    ASSIGN_OR_RETURN(node.name, Name());
    if (Take("(")) {
      node.kind = CelNode::Kind::kCall;
      RETURN_IF_ERROR(Arguments(")", &node));
    }
    return node;
  }

  const absl::string_view text_;
  absl::string_view rest_;
  size_t token_end_ = 0;
  int nesting_ = 0;
};

}  // namespace

absl::StatusOr<CelNode> ParseCel(absl::string_view text) {
  if (text.size() > kMaxCelSize)
    return absl::OutOfRangeError(
        absl::StrCat("more than ", kMaxCelSize, " bytes"));
  return Parser(text).Whole();
}

}  // namespace drawbridge

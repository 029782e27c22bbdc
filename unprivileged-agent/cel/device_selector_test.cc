// tests/cluster/explain-cases.jq has the expressions that are compared with the
// scheduler. These are the limits, and what no slice can hold.

#include "unprivileged-agent/cel/device_selector.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/cel/value.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// "true", "false", "error: ..." or "unknown: ...".
std::string Result(const std::string& expression, bool is_partial = false) {
  const Json entry = Json::parse(R"({"attributes": {"mtu": {"int": 1500},
      "roots": {"strings": ["a"]}, "firmware": {"version": "1.0.0-rc1"}}})");
  // The parentheses make one term of it.
  const CelValue value =
      DeviceSelector::TermsOf(
          absl::StrCat("cel.bind(a, device.attributes['d'], ", expression, ")"))
          .at(0)
          .Evaluate({"d", &entry, is_partial});
  if (value.has_value()) return value.Is(true) ? "true" : "false";
  return (value.kind == CelValue::Kind::kError ? "error: " : "unknown: ") +
         value.text;
}

std::string Repeated(const std::string& text, int times) {
  return absl::StrJoin(std::vector<std::string>(times, text), "");
}

TEST(DeviceSelector, SplitsAtTheOutermostAndOnly) {
  std::vector<std::string> texts;
  for (const DeviceSelector& term :
       DeviceSelector::TermsOf(" a.b == '&&' &&\n(c && d || e) && !f(g) "))
    texts.push_back(term.text());
  EXPECT_THAT(texts, ElementsAre("a.b == '&&'", "(c && d || e)", "!f(g)"));
  EXPECT_EQ(DeviceSelector::TermsOf("a && b || c").size(), 1);
}

TEST(DeviceSelector, IsUnknownOutsideTheSubsetUnlessAnotherTermDecides) {
  for (const std::string beyond :
       {"a.roots == 'a'", "a.firmware == semver('1.0.0')", "a.mtu > 'x'",
        "a.mtu / 0 == 1", "a.mtu", "9223372036854775807 + a.mtu > 0",
        "'a'.matches('(')", "[1][1] == 1", "a.?x.y == 1",
        "quantity('1n') == quantity('2n')", "[].exists_one(x, a.absent)",
        "a.?mtu.or(a.absent).hasValue()"}) {
    EXPECT_THAT(Result(beyond), HasSubstr("unknown: ")) << beyond;
    EXPECT_THAT(Result(beyond + " || a.absent"), HasSubstr("unknown: "))
        << beyond;
    EXPECT_THAT(Result("a.absent || " + beyond), HasSubstr("unknown: "))
        << beyond;
    EXPECT_EQ(Result(beyond + " && a.mtu == 1"), "false") << beyond;
  }
  EXPECT_EQ(Result("a.absent || false"), "error: no such key: absent");
}

TEST(DeviceSelector, NamesSyntaxThatItCannotRead) {
  for (const char* text :
       {"1.5 > 1", "0x10 == 16", "1u == 1u", "{'a': 1}.a == 1",
        "'''a''' == 'a'", R"('\n' == 'n')", "b'a' == b'a'", "'a", "a.", "1 +"})
    EXPECT_THAT(Result(text), HasSubstr("unknown: the syntax at ")) << text;
}

TEST(DeviceSelector, DecidesForAPartialDeviceOnlyByWhatIsKnown) {
  EXPECT_EQ(Result("a.mtu == 1 && a.other == 1", true), "false");
  for (const char* text : {"has(a.other)", "a.?other.orValue(0) == 1",
                           "'e' in device.attributes"}) {
    EXPECT_THAT(Result(text, true), HasSubstr("unknown: ")) << text;
    EXPECT_EQ(Result(text), "false") << text;
  }
}

TEST(DeviceSelector, LimitsSizeNestingAndSteps) {
  EXPECT_EQ(Result(Repeated("(", 90) + "true" + Repeated(")", 90)), "true");
  EXPECT_EQ(Result(Repeated("false || ", 1000) + "true"), "true");
  for (const std::string& deep :
       {Repeated("(", 5000), Repeated("!", 5000) + "true",
        "a" + Repeated(".b", 4000), Repeated("1+", 4000) + "1"})
    EXPECT_EQ(Result(deep), "unknown: more than 100 levels of nesting");
  EXPECT_EQ(Result(Repeated(" ", 10240) + "true"),
            "unknown: more than 10240 bytes");
  EXPECT_EQ(
      Result(Repeated("[1, 2, 3].all(x, ", 40) + "true" + Repeated(")", 40)),
      "unknown: more than 20000 steps");
}

}  // namespace
}  // namespace drawbridge

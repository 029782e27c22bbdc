#include "unprivileged-agent/cli/manifests.h"

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using ::testing::HasSubstr;

std::string Kinds(const std::string& text) {
  const absl::StatusOr<std::vector<Manifest>> manifests =
      ParseManifests(text, "f");
  if (!manifests.ok()) return std::string(manifests.status().message());
  return absl::StrJoin(*manifests, " ",
                       [](std::string* out, const Manifest& one) {
                         *out += TextAt(one.object, "kind");
                       });
}

TEST(Manifests, ComeInDocumentsAndLists) {
  EXPECT_EQ(
      Kinds(
          "\xef\xbb\xbf---\r\nkind: A\r\n---\r\n# none\r\n---\r\nkind: B\r\n"),
      "A B");
  EXPECT_EQ(Kinds("{\n\t\"kind\": \"A\"\n}\n{\"kind\": \"B\"}\n"), "A B");
  EXPECT_EQ(
      Kinds("kind: List\nitems: [{kind: A}, {kind: PodList, items: [{}]}]"),
      "A Pod");
  EXPECT_EQ(Kinds("kind: List\nitems:"), "");
  EXPECT_EQ(Kinds("kind: A\r\n\xef\xbb\xbf---\r\nkind: B\r\n---\r\n"
                  "\xef\xbb\xbfkind: C\r\n"),
            "A B C");
}

TEST(Manifests, SayWhereTheyAreBroken) {
  EXPECT_EQ(Kinds("kind: A\n---\nspec: {}"),
            "f:3: expected an object with a kind");
  EXPECT_EQ(Kinds("just text"), "f:1: expected an object with a kind");
  EXPECT_EQ(Kinds("kind: A\nspec:\n  a: 1\n  a: 2"),
            "f:4: spec.a: given twice");
  EXPECT_THAT(Kinds("kind: [A"), HasSubstr("not valid YAML"));
}

}  // namespace
}  // namespace drawbridge

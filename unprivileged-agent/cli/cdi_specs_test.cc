#include "unprivileged-agent/cli/cdi_specs.h"

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using ::testing::Pair;
using ::testing::UnorderedElementsAre;

class CdiSpecsTest : public ::testing::Test {
 protected:
  // In `edits`, @ stands for the scratch folder.
  absl::StatusOr<RelocatedCdiSpec> Relocate(const std::string& edits) const {
    scratch_.Write(
        "etc/vendor.yaml",
        absl::StrCat("cdiVersion: 0.7.0\nkind: vendor.example/gpu\n"
                     "devices:\n- name: 0\n  containerEdits: ",
                     absl::StrReplaceAll(edits, {{"@", scratch_.path()}})));
    return RelocateCdiSpec(
        ReadCdiSpecs({scratch_.Path("etc")}).at(0).contents.value(), "/host");
  }

  void WriteSpec(const std::string& file, const std::string& kind,
                 const std::string& devices) const {
    scratch_.Write(file, absl::StrCat("{cdiVersion: 0.5.0, kind: ", kind,
                                      ", devices: [", devices, "]}"));
  }

  const ScratchDirectory scratch_;
};

TEST_F(CdiSpecsTest, MountsAndHooksMoveBelowThePrefix) {
  const std::string library = scratch_.Write("lib/libgpu.so.1.2", "");
  scratch_.Symlink("lib/libgpu.so.1", library);
  const std::string log = scratch_.Write("log", "");
  const RelocatedCdiSpec spec = Relocate(R"({mounts: [
      {hostPath: @/lib/libgpu.so.1, containerPath: /lib/libgpu.so.1, options: [ro, bind]},
      {hostPath: @/log, containerPath: /log, options: [bind]},
      {hostPath: tmpfs, containerPath: /scratch, type: tmpfs}],
    hooks: [{hookName: createContainer, path: /usr/bin/env, args: [env, 1.10, ""], timeout: 5}]})")
                                    .value();
  const Json& edits = JsonAt(spec.contents, "devices[0].containerEdits");
  EXPECT_EQ(TextAt(edits, "mounts[0].hostPath"), "/host" + library);
  EXPECT_EQ(TextAt(edits, "mounts[0].containerPath"), "/lib/libgpu.so.1");
  EXPECT_EQ(TextAt(edits, "mounts[2].hostPath"), "tmpfs");
  EXPECT_EQ(
      DumpJson(JsonAt(edits, "hooks[0]")),
      R"({"args":["env","1.10",""],"hookName":"createContainer","path":"/host/usr/bin/env","timeout":5})");
  EXPECT_EQ(JsonAt(spec.contents, "devices[0].name"), Json("0"));
  EXPECT_THAT(spec.binds,
              UnorderedElementsAre(Pair(library, false), Pair(log, true),
                                   Pair("/usr/bin", false)));
}

TEST_F(CdiSpecsTest, TheHostsIdsAreDropped) {
  const RelocatedCdiSpec spec =
      Relocate(R"({additionalGids: [39000], deviceNodes: [
      {path: /dev/gpu0, major: 195, minor: 0, uid: 0, gid: 39000, fileMode: 438}]})")
          .value();
  EXPECT_EQ(DumpJson(JsonAt(spec.contents, "devices[0].containerEdits")),
            R"({"deviceNodes":[{"major":195,"minor":0,"path":"/dev/gpu0"}]})");
}

TEST_F(CdiSpecsTest, DaemonsSocketsAreLeftOutWhetherOrNotTheyAreThere) {
  const UniqueFd listener = ListenOnUnixSocket(scratch_.Path("live")).value();
  const RelocatedCdiSpec spec =
      Relocate(
          "{mounts: [{hostPath: '@/live', containerPath: /a}, "
          "{hostPath: /run/absent-daemon/socket, containerPath: /b}]}")
          .value();
  EXPECT_EQ(DumpJson(JsonAt(spec.contents, "devices[0].containerEdits")),
            R"({"mounts":[]})");
  EXPECT_TRUE(spec.binds.empty());
}

TEST_F(CdiSpecsTest, WhatANodeCannotHaveIsRefused) {
  EXPECT_THAT(Relocate("{mounts: [{hostPath: @/gone.so, containerPath: /a}]}"),
              FailsWith(absl::StatusCode::kFailedPrecondition,
                        "gone.so\": No such file"));
  EXPECT_THAT(Relocate("{hooks: [{path: @/gone}]}"),
              FailsWith(absl::StatusCode::kFailedPrecondition, "gone"));
  scratch_.Write("a:b", "");
  EXPECT_THAT(Relocate("{mounts: [{hostPath: '@/a:b', containerPath: /a}]}"),
              IsInvalid("compose cannot bind"));
  EXPECT_THAT(Relocate("{deviceNodes: [{path: /dev/a, major: one}]}"),
              IsInvalid("major: \"one\" is no number"));
  EXPECT_THAT(Relocate("{mounts: [{hostPath: /usr/.., containerPath: /a}]}"),
              IsInvalid("whole root"));
  EXPECT_OK(Relocate("{env: [A=" + std::string(3 << 20, 'a') + "]}"));
  EXPECT_THAT(Relocate("{env: [A=" + std::string(4 << 20, 'a') + "]}"),
              IsInvalid("over 4 MiB"));
}

TEST_F(CdiSpecsTest, AMisshapenSpecIsRefused) {
  EXPECT_OK(Relocate("{mounts: [], hooks: null}"));
  EXPECT_THAT(Relocate("{mounts: [7, null]}"), IsInvalid("mounts: expected"));
  EXPECT_THAT(Relocate("{mounts: [{hostPath: /usr}]}"),
              IsInvalid("each with a containerPath"));
  EXPECT_THAT(Relocate("{hooks: none}"), IsInvalid("hooks: expected"));
  EXPECT_THAT(Relocate("{deviceNodes: [{major: 1}]}"),
              IsInvalid("each with a path"));
  EXPECT_THAT(RelocateCdiSpec({{"kind", "a/b"}, {"devices", {1, "x"}}}, ""),
              IsInvalid("devices: expected"));
  EXPECT_THAT(RelocateCdiSpec({{"kind", "gpu"}}, ""), IsInvalid("kind: "));
}

TEST_F(CdiSpecsTest, TheLastEntryOfADeviceWins) {
  WriteSpec("etc/a.yaml", "a.example/gpu", "{name: one}, {name: two}");
  WriteSpec("etc/b.yaml", "a.example/gpu", "{name: three}");
  WriteSpec("etc/other.json", "b.example/gpu", "{name: one}");
  WriteSpec("run/a.yaml", "a.example/gpu", "{name: one}, {name: three}");
  WriteSpec("run/drawbridge.dra-gpu-1.json", "drawbridge.dra/gpu", "{name: a}");
  scratch_.Write("run/empty.yaml", "");
  scratch_.Write("run/notes.txt", "[");
  std::vector<std::string> found;
  for (const CdiSpec& spec : WithoutOverriddenDevices(
           ReadCdiSpecs({scratch_.Path("etc"), scratch_.Path("run")})))
    found.push_back(absl::StrCat(
        std::filesystem::relative(spec.file, scratch_.path()).string(), " ",
        spec.contents.ok() ? DumpJson(JsonAt(*spec.contents, "devices"))
                           : "invalid"));
  EXPECT_THAT(found, ::testing::ElementsAre(
                         R"(etc/a.yaml [{"name":"two"}])",
                         R"(etc/other.json [{"name":"one"}])",
                         R"(run/a.yaml [{"name":"one"},{"name":"three"}])",
                         "run/empty.yaml invalid"));
}

}  // namespace
}  // namespace drawbridge

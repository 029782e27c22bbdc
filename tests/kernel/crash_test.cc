// Kills each helper before a change that it makes in a pod's life, restarts it,
// and requires the life to go on and to end with nothing left. It tries every
// fifth change, or with DRAWBRIDGE_KILL_STRIDE=1, as in `make soak`, every one.
// DRAWBRIDGE_KILL_OFFSET, which tools/test takes from the commit, says which
// fifth.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iostream>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "gtest/gtest.h"
#include "tests/kernel/chain_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

struct Case {
  const char* name;
  const char* device_id;
  bool kills_host_helper;
  // Root takes the link back before the pod ends.
  bool is_revoked = false;
};

void PrintTo(const Case& one, std::ostream* out) { *out << one.name; }

class CrashTest : public ChainFixture,
                  public ::testing::WithParamInterface<Case> {
 protected:
  void StartVictim() {
    const std::vector<std::string> prefix = {
        "env", "LD_PRELOAD=out/tests/kernel/libkill_switch.so",
        "KILL_SWITCH=" + switch_};
    GetParam().kills_host_helper ? Start(prefix) : StartHelper(prefix);
  }

  // Repeats a step until it works, as the kubelet does.
  bool Persist(const std::function<bool()>& step) {
    return Eventually([&] {
      if (helper_->is_running() && node_helper_->is_running()) return step();
      EXPECT_TRUE(std::filesystem::remove(switch_))
          << "a helper has died by itself";
      EXPECT_TRUE(was_revoked_ || !HasSpec() || HasLink())
          << "a container could start without its link";
      StartVictim();
      return false;
    });
  }

  bool RevokeAsRoot() const {
    Shell(absl::StrCat("leases() { out/bin/drawbridge leases --host-socket ",
                       socket_, R"( "$@"; }
      for id in $(leases -o json | jq -r '.leases[].id'); do leases revoke $id || true; done)"));
    return absl::StrContains(Cli("|| true"), "No leases");
  }

  void LiveOnePod() {
    was_revoked_ = false;
    ASSERT_TRUE(Persist([&] { return Grant(GetParam().device_id).ok(); }));
    SetSandbox(true);
    ASSERT_TRUE(Persist([&] { return MayStartContainer(); }));
    ASSERT_TRUE(HasLink());
    if (GetParam().is_revoked) {
      was_revoked_ = true;
      ASSERT_TRUE(Persist([&] { return RevokeAsRoot(); }));
      ASSERT_FALSE(HasLink());
    }
    SetSandbox(false);
    ASSERT_TRUE(Persist([&] { return Revoke().ok(); }));
    // A child that could not be given back dies with the namespace.
    pod_.emplace(scratch_.Path("pod"));
    ASSERT_TRUE(Persist([&] { return FilesLeft().empty(); })) << FilesLeft();
  }

  const std::string switch_ = scratch_.Path("switch");
  bool was_revoked_ = false;
};

TEST_P(CrashTest, ARestartConverges) {
  int stride = 0;
  if (!absl::SimpleAtoi(Environment("DRAWBRIDGE_KILL_STRIDE"), &stride))
    stride = 5;
  ASSERT_GT(stride, 0);
  uint32_t offset = 0;
  if (!absl::SimpleAtoi(Environment("DRAWBRIDGE_KILL_OFFSET"), &offset))
    offset = 0;
  const int first = 1 + static_cast<int>(offset % stride);
  int kills = 0;
  for (int change = first;; change += stride, ++kills) {
    SCOPED_TRACE(absl::StrCat("killed before change ", change));
    if (GetParam().kills_host_helper) StartHelper();
    StartVictim();
    ASSERT_OK(ReplaceFile(switch_, absl::StrCat(change)));
    LiveOnePod();
    const bool has_outlived_the_pod = std::filesystem::remove(switch_);
    ExpectAllAsItWas();
    ASSERT_FALSE(HasFailure());
    if (has_outlived_the_pod) break;
  }
  EXPECT_GT(kills, 1);
  std::cout << GetParam().name << ": converged after each of " << kills
            << " kills, from change " << first << "\n";
}

INSTANTIATE_TEST_SUITE_P(
    , CrashTest,
    ::testing::Values(Case{"HelperWithItsOwnLink", kOwnLink, false},
                      Case{"HelperWithAHostLink", kHostLink, false},
                      Case{"HelperWithAChild", kParentLink, false},
                      Case{"HelperWithARevokedLink", kHostLink, false, true},
                      Case{"HostHelperWithALink", kHostLink, true},
                      Case{"HostHelperWithAChild", kParentLink, true},
                      Case{"HostHelperRevokingALink", kHostLink, true, true},
                      Case{"HostHelperRevokingAChild", kParentLink, true,
                           true}),
    ::testing::PrintToStringParamName());

}  // namespace

}  // namespace drawbridge

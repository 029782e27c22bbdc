// The cache against the kernel's own files.

#include "privileged-helper/restore/sysctl_cache.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/link_sysctls.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::Key;
using ::testing::Not;

constexpr char kRoot[] = "/proc/sys/net";

class SysctlCacheTest : public ::testing::Test {
 protected:
  void SetUp() override { Shell("ip link add lab0 type veth peer name lab1"); }
  void TearDown() override { Shell("ip link delete lab0"); }

  LinkSysctls Read(SysctlCache* cache, const std::string& link) {
    const int index = GetLinkByName(&socket_, link).value().index();
    return cache->Read(&socket_, GetLinkPayload(&socket_, index).value())
        .value();
  }

  LinkSysctls Uncached(const std::string& link) {
    SysctlCache empty(kRoot);
    return Read(&empty, link);
  }

  NetlinkSocket socket_ = NetlinkSocket::Open().value();
  SysctlCache cache_{kRoot};
};

// Tries a few values, since each setting has its own range.
bool Change(const std::string& setting, const std::string& old) {
  const size_t last = setting.rfind('/');
  const std::string path = absl::StrCat(
      kRoot, "/", setting.substr(0, last),
      setting.find('/') == last ? "/conf/lab0" : "/lab0", setting.substr(last));
  int64_t number = 0;
  if (!absl::SimpleAtoi(old, &number)) return WriteValue(path, "::7").ok();
  return std::ranges::any_of(std::array{1, -1, 1000, -1000}, [&](int step) {
    return WriteValue(path, absl::StrCat(number + step)).ok() &&
           ReadValue(path) != old;
  });
}

TEST_F(SysctlCacheTest, AChangeOfAnyOneFileShowsAndReachesNoOtherLink) {
  const LinkSysctls defaults = Read(&cache_, "lab1");
  ASSERT_GT(defaults.size(), 100);
  std::set<std::string> unchanged;
  for (const auto& [setting, ignored] : defaults) {
    if (!Change(setting, Read(&cache_, "lab0").at(setting)))
      unchanged.insert(setting);
    ASSERT_EQ(Read(&cache_, "lab0"), Uncached("lab0")) << setting;
    ASSERT_EQ(Read(&cache_, "lab1"), defaults) << setting;
  }
  // These are read-only.
  const std::set<std::string> fixed = {"ipv4/mc_forwarding",
                                       "ipv6/mc_forwarding"};
  EXPECT_THAT(fixed, IsSupersetOf(unchanged));
}

TEST_F(SysctlCacheTest, ALinkWithoutIpv6HasNoneOfItsSettings) {
  EXPECT_THAT(Read(&cache_, "lab0"), Contains(Key("ipv6/mtu")));
  Shell("ip link set lab0 mtu 1000");
  EXPECT_THAT(Read(&cache_, "lab0"), Not(Contains(Key("ipv6/mtu"))));
  EXPECT_THAT(Read(&cache_, "lab1"), Contains(Key("ipv6/mtu")));
}

}  // namespace
}  // namespace drawbridge

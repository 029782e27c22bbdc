#include "privileged-helper/node/neighbours/packets.h"

#include <net/if_arp.h>
#include <sys/socket.h>

#include <cstddef>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/addresses.h"
#include "base/hex.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

// tests/kernel shows what Linux makes of these on Ethernet. No machine there
// has InfiniBand.

IpPrefix Address(const char* text) { return ParseIpAddress(text).value(); }

TEST(Packets, InfinibandsAddressHas20BytesAndItsPaddingComesFirst) {
  const Sender sender{ARPHRD_INFINIBAND, std::string(20, '\xab')};
  const std::string own = absl::BytesToHexString(sender.hardware_address);
  EXPECT_EQ(absl::BytesToHexString(ProbePacket(Address("192.0.2.1"), sender)),
            absl::StrCat("0020080014040001", own, "00000000",
                         std::string(40, '0'), "c0000201"));
  EXPECT_THAT(absl::BytesToHexString(
                  AnnouncementPacket(Address("2001:db8::1"), sender)),
              ::testing::EndsWith("02030000" + own));
}

TEST(Packets, AProbeAndAnAnnouncementClaimTheirAddressAndNoPartOfThemDoes) {
  for (const Sender& sender :
       {Sender{ARPHRD_ETHER, "abcdef"},
        Sender{ARPHRD_INFINIBAND, std::string(20, 'a')}}) {
    for (const IpPrefix& address :
         {Address("192.0.2.1"), Address("2001:db8::1")}) {
      const std::string probe = ProbePacket(address, sender);
      EXPECT_EQ(ClaimedAddress(address.family, probe), address.bytes);
      EXPECT_EQ(
          ClaimedAddress(address.family, AnnouncementPacket(address, sender)),
          address.bytes);
      for (size_t size = 0; size < probe.size(); ++size)
        EXPECT_EQ(ClaimedAddress(address.family, probe.substr(0, size)), "")
            << size;
    }
  }
}

TEST(Packets, WhoeverOnlyAsksForAnAddressDoesNotClaimIt) {
  const Sender sender{ARPHRD_ETHER, "abcdef"};
  const std::string asker = Address("192.0.2.9").bytes;
  EXPECT_EQ(
      ClaimedAddress(
          AF_INET,
          ProbePacket(Address("192.0.2.1"), sender).replace(14, 4, asker)),
      asker);
  EXPECT_EQ(
      ClaimedAddress(AF_INET6, ProbePacket(Address("2001:db8::1"), sender)
                                   .replace(8, 16, Address("fe80::9").bytes)),
      "");
}

// With a router's MAC, and then 2001:db8::/64 for 600 s, of which it is
// preferred for 60.
std::string Advertisement() {
  return BytesFromHex(
      "86000000400007080000000000000000"
      "0101020000000002"
      "030440c0000002580000003c00000000"
      "20010db8000000000000000000000001");
}

TEST(Packets, ARoutersPrefixIsReadFromAWholeAdvertisementOnly) {
  const std::vector<AnnouncedPrefix> prefixes =
      AnnouncedPrefixes(Advertisement());
  ASSERT_EQ(prefixes.size(), 1);
  EXPECT_EQ(prefixes[0].prefix.ToString(), "2001:db8::/64");
  EXPECT_TRUE(prefixes[0].is_on_link && prefixes[0].is_autonomous);
  EXPECT_EQ(prefixes[0].valid_seconds, 600);
  EXPECT_EQ(prefixes[0].preferred_seconds, 60);
  for (size_t size = 0; size < Advertisement().size(); ++size)
    EXPECT_TRUE(AnnouncedPrefixes(Advertisement().substr(0, size)).empty())
        << size;
  EXPECT_TRUE(AnnouncedPrefixes(Advertisement() + "x").empty());
}

TEST(Packets, APrefixThatNoHostMayUseIsLeftOut) {
  for (const auto& [what, place, hex] :
       std::vector<std::tuple<const char*, size_t, const char*>>{
           {"another type", 0, "85"},
           {"another code", 1, "01"},
           {"an empty option", 17, "00"},
           {"another option", 24, "18"},
           {"no length", 26, "00"},
           {"too long", 26, "81"},
           {"preferred for longer than valid", 32, "01"},
           {"link-local", 40, "fe80"},
           {"multicast", 40, "ff02"}}) {
    const std::string bytes = BytesFromHex(hex);
    EXPECT_TRUE(
        AnnouncedPrefixes(Advertisement().replace(place, bytes.size(), bytes))
            .empty())
        << what;
  }
}

}  // namespace
}  // namespace drawbridge

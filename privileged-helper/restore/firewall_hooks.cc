#include "privileged-helper/restore/firewall_hooks.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {
namespace {

struct Listing {
  const char* word;
  int command;
  uint8_t family;
  // Attribute types. Chains and flow tables both start with the table's name.
  int name;
  int hook;
  int links;
};

constexpr std::array kListings = {
    Listing{"chain", NFT_MSG_GETCHAIN, NFPROTO_NETDEV, NFTA_CHAIN_NAME,
            NFTA_CHAIN_HOOK, NFTA_HOOK_DEVS},
    Listing{"chain", NFT_MSG_GETCHAIN, NFPROTO_INET, NFTA_CHAIN_NAME,
            NFTA_CHAIN_HOOK, NFTA_HOOK_DEVS},
    Listing{"flowtable", NFT_MSG_GETFLOWTABLE, NFPROTO_UNSPEC,
            NFTA_FLOWTABLE_NAME, NFTA_FLOWTABLE_HOOK,
            NFTA_FLOWTABLE_HOOK_DEVS}};

}  // namespace

absl::StatusOr<std::vector<std::string>> ListFirewallHooks(
    const std::string& link) {
  std::vector<std::string> hooks;
  absl::StatusOr<NetlinkSocket> socket = NetlinkSocket::Open(NETLINK_NETFILTER);
  RETURN_IF_ERROR(OnlyIfTransient(socket.status()));
  if (!socket.ok()) return hooks;
  const absl::string_view name(link.c_str(), link.size() + 1);
  for (const Listing& listing : kListings) {
    ASSIGN_OR_RETURN(const std::vector<std::string> payloads,
                     socket->DumpIfSupported(
                         NFNL_SUBSYS_NFTABLES << 8 | listing.command,
                         BytesOf(nfgenmsg{.nfgen_family = listing.family})));
    for (const std::string& payload : payloads) {
      const Attributes one = Attributes::After<nfgenmsg>(payload);
      const Attributes hook = one.Nested(listing.hook);
      if (hook.Bytes(NFTA_HOOK_DEV) == name ||
          std::ranges::count(SplitAttributes(hook.Bytes(listing.links)), name) >
              0)
        hooks.push_back(Printable(absl::StrCat(listing.word, " ",
                                               one.Text(NFTA_CHAIN_TABLE), "/",
                                               one.Text(listing.name))));
    }
  }
  return hooks;
}

}  // namespace drawbridge

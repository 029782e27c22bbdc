#include "privileged-helper/node/system_calls.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstdint>

#include "confinement/system_calls.h"
#include "privileged-helper/process/confinement.h"

namespace drawbridge {

SystemCallFilter NodeHelperFilter(SystemCallNeeds needs,
                                  uint32_t architecture) {
  const auto argument_is = [](unsigned int index, scmp_datum_t value) {
    return SystemCallFilter::ArgumentIs(index, value);
  };
  SystemCallFilter filter(architecture);
  AllowHelperCalls(&filter);
  filter.Allow(
      "chmod fchmodat connect inotify_add_watch inotify_init1 ioctl pipe2 "
      "setsockopt");
  filter.AllowWith("socket", 0, {AF_UNIX});
  if (needs.has_network) {
    AllowLendingCalls(&filter);
    filter.AllowWith("socket", 0, {AF_PACKET});
    filter.Allow("socket",
                 {argument_is(0, AF_INET6), argument_is(2, IPPROTO_ICMPV6)});
  }
  if (needs.makes_device_nodes)
    filter.Allow("mknodat", {SystemCallFilter::ArgumentIs(2, S_IFCHR, S_IFMT)});
  if (needs.runs_dhcp_client || needs.reads_vendor_cdi) {
    filter.AllowFork();
    filter.Allow(
        "arch_prctl capget capset dup2 dup3 execve prctl set_tid_address "
        "socketpair wait4");
  }
  if (needs.runs_dhcp_client) {
    filter.Allow("kill setgroups setresgid setresuid");
    constexpr scmp_datum_t kTypeBits = 0xf;
    for (const int type : {SOCK_DGRAM, SOCK_RAW})
      filter.Allow("socket",
                   {argument_is(0, AF_INET),
                    SystemCallFilter::ArgumentIs(1, type, kTypeBits)});
  }
  return filter;
}

}  // namespace drawbridge

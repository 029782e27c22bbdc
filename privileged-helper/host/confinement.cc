#include "privileged-helper/host/confinement.h"

#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "confinement/allowed_paths.h"
#include "confinement/system_calls.h"
#include "privileged-helper/host/untrusted_socket.h"
#include "privileged-helper/process/confinement.h"

namespace drawbridge {

SystemCallFilter RootProcessFilter(uint32_t architecture) {
  const auto argument_is = [](unsigned int index, scmp_datum_t value) {
    return SystemCallFilter::ArgumentIs(index, value);
  };
  SystemCallFilter filter(architecture);
  AllowHelperCalls(&filter);
  AllowLendingCalls(&filter);
  // To hear of a node's death.
  filter.Allow("pidfd_open");
  // To hear of batch jobs.
  filter.Allow("inotify_add_watch inotify_init1");
  // For UntrustedSocket.
  filter.Allow("timer_create timer_delete timer_settime");
  filter.AllowWith(
      "ioctl", 1,
      {SIOCADDMULTI, SIOCETHTOOL, SIOCGIFNAME, SIOCGSKNS, NS_GET_NSTYPE,
       NS_GET_OWNER_UID, NS_GET_PARENT, NS_GET_USERNS});
  // No datagram pairs: a datagram socket can send to any address.
  filter.AllowWith("socketpair", 1,
                   {SOCK_STREAM | SOCK_CLOEXEC, SOCK_SEQPACKET | SOCK_CLOEXEC});
  filter.AllowWith("setsockopt", 1, {SOL_NETLINK});
  for (const int option : {SO_RCVBUF, SO_SNDBUF, kPassRightsOption})
    filter.Allow("setsockopt",
                 {argument_is(1, SOL_SOCKET), argument_is(2, option)});
  return filter;
}

AllowedPaths RootProcessPaths(const std::string& policy_path,
                              const std::string& socket_folder,
                              std::vector<std::string> own_folders) {
  std::error_code ignored;
  return {
      .own = std::move(own_folders),
      .of_kernel = {"/proc/sys/net", "/sys/bus/pci/drivers"},
      // An editor replaces the policy's file, so its whole folder counts.
      .readable = {
          std::filesystem::absolute(policy_path, ignored).parent_path(),
          std::filesystem::weakly_canonical(policy_path, ignored).parent_path(),
          // To read the records of batch jobs.
          socket_folder,
          // To read about borrowing nodes' processes.
          "/proc",
          // To read about PCI functions.
          "/sys/bus/pci", "/sys/devices",
          // To see whether udev has finished with a link.
          "/run/udev"}};
}

}  // namespace drawbridge

// glog looks its user up as it is loaded, which would bring the machine's NSS
// modules into this process. This stub takes the place of the C library's.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getpwuid_r(uid_t /*uid*/, passwd* /*entry*/, char* /*buffer*/,
                          size_t /*size*/, passwd** found) {
  *found = nullptr;
  return 0;
}

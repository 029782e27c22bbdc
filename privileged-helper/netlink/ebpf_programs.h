#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_EBPF_PROGRAMS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_EBPF_PROGRAMS_H_

#include <vector>

#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Fills in the names of the tc and TCX programs of `links`. What the kernel
// will not tell this caller is left out.
void AddEbpfPrograms(NetlinkSocket* socket, std::vector<v1::Link>* links);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_EBPF_PROGRAMS_H_

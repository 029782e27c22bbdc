#ifndef DRAWBRIDGE_INVENTORY_EBPF_NAMES_H_
#define DRAWBRIDGE_INVENTORY_EBPF_NAMES_H_

#include <vector>

#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Fills in the names of the tc and TCX programs of `links`. What the kernel
// will not tell this caller is left out.
void AddEbpfPrograms(NetlinkSocket* socket, std::vector<v1::Link>* links);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_EBPF_NAMES_H_

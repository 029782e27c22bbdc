#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_GRANTED_DEVICES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_GRANTED_DEVICES_H_

#include "privileged-helper/node/grants/grant_journal.h"
#include "proto/device.pb.h"
namespace drawbridge {

// What the agent is told of the network devices: those of `present` that are on
// offer, and those that are granted, whether or not they can be seen now.
v1::NetDeviceList WithGrants(v1::NetDeviceList present,
                             const GrantJournal& journal);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_GRANTED_DEVICES_H_

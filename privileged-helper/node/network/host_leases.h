#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_HOST_LEASES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_HOST_LEASES_H_

#include <stop_token>

#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/network/host_source.h"

namespace drawbridge {

// Keeps the host's leases in step with the grants, after each time that the
// host helper was out of reach: calls it from each pod that has its devices,
// and gives back what ended pods and claims have left. The host holds those
// pods' namespaces open, so nothing else would end them. Runs until stopped.
void KeepHostLeases(HostSource* host, const GrantJournal& grants,
                    const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_HOST_LEASES_H_

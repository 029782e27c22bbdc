#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_ORPHANS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_ORPHANS_H_

#include "privileged-helper/host/function_resets.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/lending/safeguards.h"
namespace drawbridge {

// Ends the leases whose node has died, except reservations: deletes the
// children, and fetches or resets the devices. For the sweeping thread.
void ReclaimOrphans(Lender* lender, Safeguards* safeguards,
                    FunctionResets* resets);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_ORPHANS_H_

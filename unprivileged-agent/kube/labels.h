#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_LABELS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_LABELS_H_

namespace drawbridge {

// On every slice, class and broker that we keep. Its value says for what.
inline constexpr char kManagedLabel[] = "drawbridge.dra/managed-for";

// On the Lease that records a pool's address.
inline constexpr char kSubnetLabel[] = "drawbridge.dra/subnet";

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_LABELS_H_

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_LABELS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_LABELS_H_

namespace drawbridge {

// On every slice, class and broker that we keep. Its value says for what.
inline constexpr char kManagedLabel[] = "drawbridge.dra/managed-for";

// On the Lease that records a pool's address.
inline constexpr char kSubnetLabel[] = "drawbridge.dra/subnet";

// On a headless Service: the pods whose claimed links are its endpoints, and
// optionally the name of the one link that counts.
inline constexpr char kSelectorAnnotation[] = "drawbridge.dra/selector";
inline constexpr char kInterfaceAnnotation[] = "drawbridge.dra/interface";

// The label that says who keeps an EndpointSlice, and its value on ours.
inline constexpr char kSliceManagerLabel[] =
    "endpointslice.kubernetes.io/managed-by";
inline constexpr char kSliceManager[] = "drawbridge.dra";

// On a pod: "always" to have it replaced as soon as it lacks a device, or
// "never".
inline constexpr char kReplaceAnnotation[] = "drawbridge.dra/replace";

// On the first slice of a node's pool, while they apply: why the pool lacks
// devices. The first is "down". The second is a JSON list of {limit, reached,
// links}, where an empty name stands for any link. The third is a sentence.
inline constexpr char kHostHelperAnnotation[] = "drawbridge.dra/host-helper";
inline constexpr char kQuotaAnnotation[] = "drawbridge.dra/quota";
inline constexpr char kNoDevicesAnnotation[] = "drawbridge.dra/no-devices";

// Conditions of a claim's devices. The first says that the node cannot give the
// device, and the second that the scheduler may bind the pod.
inline constexpr char kUnavailableCondition[] = "DeviceUnavailable";
inline constexpr char kReservedCondition[] = "Reserved";

// The field of a device that has the scheduler count it as a node's CPUs. Each
// version of Kubernetes ignores the other's.
inline constexpr char kMappingField[] = "nodeAllocatableResources";
inline constexpr char kMappingFieldOf136[] = "nodeAllocatableResourceMappings";

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_LABELS_H_

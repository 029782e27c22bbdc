{{- if .Values.controller.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: drawbridge-controller
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drawbridge-controller
rules:
  # To see whether the pod that holds a claim is still alive.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaimtemplates], verbs: [get]}
  # To find claims whose device is unavailable, and addresses whose claim has ended.
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
  {{- if include "drawbridge.replacesPods" . }}
  # The policy drawbridge-replace-pods says which pods.
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  {{- end }}
  {{- if include "drawbridge.keepsLinkEndpoints" . }}
  # To give claimed links names. The policy drawbridge-link-endpoints says which slices.
  - {apiGroups: [""], resources: [services, pods], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch, create, update, delete]}
  {{- end }}
  {{- if or (include "drawbridge.replacesPods" .) (include "drawbridge.keepsLinkEndpoints" .) }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
  {{- if include "drawbridge.countsWaitingClaims" . }}
  # To count the claims that pods wait for.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [watch]}
  {{- end }}
  # To see whether a pod may come back for its address from a sticky pool.
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  # To publish network-attached devices, and for the sizes of cores, caches and NUMA nodes.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, create, update, delete]}
  # One for each DiscoveryConfiguration.
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [get, list, create, delete]}
  - {apiGroups: [drawbridge.dra], resources: [discoveryconfigurations, discoveryreports, brokertemplates], verbs: [list, watch]}
  - {apiGroups: [drawbridge.dra], resources: [discoveryconfigurations/status, brokertemplates/status], verbs: [patch]}
  {{- if not .Values.webhook.certManager }}
  # To write its own certificate into them.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [drawbridge-webhook]
    verbs: [get, list, watch, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: drawbridge-controller
  namespace: {{ .Release.Namespace | quote }}
rules:
  # So that only one replica acts.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [drawbridge-controller], verbs: [get]}
  # To free the addresses of a dead node.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch, update, patch, delete]}
  {{- if not .Values.webhook.certManager }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [drawbridge-webhook], verbs: [get, list, watch, update]}
  {{- end }}
{{- include "drawbridge.bindings" (list . "drawbridge-controller" dict) }}
{{- end }}
{{- if and .Values.controller.enabled (include "drawbridge.isOpenShift" .) }}
---
# For its fixed uid.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: drawbridge-controller-nonroot
  namespace: {{ .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:scc:nonroot-v2"}
subjects:
  - {kind: ServiceAccount, name: drawbridge-controller, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

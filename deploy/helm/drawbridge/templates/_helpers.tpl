{{- /* The node configuration: the presets, then the user's own. */ -}}
{{- define "drawbridge.config" -}}
{{- $config := dict "version" 1 "gpu" (dict "enabled" false) -}}
{{- $wanted := dict -}}
{{- range .Values.presets -}}
  {{- $preset := $.Files.Get (printf "presets/%s.yaml" .) | fromYaml -}}
  {{- $config = mergeOverwrite $config $preset -}}
  {{- /* One preset switches off the family that the other is for. */ -}}
  {{- range $family := list "net" "cpu" -}}
    {{- if dig $family "enabled" false $preset }}{{ $_ := set $wanted $family (dict "enabled" true) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- $config = mergeOverwrite $config $wanted (deepCopy (.Values.config | default dict)) -}}
{{- range deepCopy (.Values.jobOverrides | default list) -}}
  {{- /* A list would replace that of all nodes. */ -}}
  {{- if dig "gpu" "exclude" false . }}{{ $_ := set .gpu "exclude" (concat .gpu.exclude (dig "gpu" "exclude" list $config | default list)) }}{{ end -}}
  {{- $_ := set $config "overrides" (append (get $config "overrides" | default list) .) -}}
{{- end -}}
{{- toYaml $config -}}
{{- end -}}

{{- /* For each family, the driver names that it has on any node; none if it is off everywhere. */ -}}
{{- define "drawbridge.drivers" -}}
{{- $config := include "drawbridge.config" . | fromYaml -}}
{{- range $family := list "net" "cpu" "gpu" "dev" -}}
  {{- $name := dig $family "driverName" (printf "%s.drawbridge.dra" $family) $config -}}
  {{- $names := list -}}
  {{- $isOn := false -}}
  {{- range $layer := prepend (get $config "overrides" | default list) $config -}}
    {{- $names = append $names (dig $family "driverName" $name $layer) -}}
    {{- $enabled := dig $family "enabled" (dig $family "enabled" true $config) $layer | toString | lower -}}
    {{- $isOn = or $isOn (not (has $enabled (list "false" "no" "off" "n"))) -}}
  {{- end }}
{{ $family }}: {{ ternary (uniq $names) list $isOn | toJson }}
{{- end -}}
{{- end -}}

{{- define "drawbridge.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{- /* Takes a list: the chart, and the values of the node's pod or the controller's. */ -}}
{{- define "drawbridge.placement" -}}
{{- $placement := pick (last .) "nodeSelector" "affinity" "tolerations" "priorityClassName" -}}
{{- $_ := set $placement "imagePullSecrets" (first .).Values.imagePullSecrets -}}
enableServiceLinks: false
{{- range $key, $value := $placement }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}

{{- /* Takes the same, and the pod's name. The programs read their configuration only as they start. */ -}}
{{- define "drawbridge.podMetadata" -}}
{{- $values := index . 1 -}}
labels: {{ merge (dict "app.kubernetes.io/name" (last .)) ($values.podLabels | default dict) | toJson }}
annotations: {{ merge (dict "drawbridge.dra/config-checksum" (include "drawbridge.config" (first .) | sha256sum)) ($values.podAnnotations | default dict) | toJson }}
{{- end -}}

{{- /* Takes a uid. It is below 2000, since some rootless nodes map no higher one. */ -}}
{{- define "drawbridge.unprivileged" -}}
runAsUser: {{ . }}
runAsGroup: {{ . }}
runAsNonRoot: true
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{- /* For a pod. Under SELinux, an ordinary container may not use the node's folders and sockets. */ -}}
{{- define "drawbridge.usesNodeFolders" -}}
securityContext: {seLinuxOptions: {{ dig "seLinuxOptions" (dict "type" "spc_t") .Values.node | toJson }}}
{{- end -}}

{{- /* Not empty on OpenShift. */ -}}
{{- define "drawbridge.isOpenShift" -}}
{{- $wanted := dig "openShift" "auto" .Values.AsMap | toString -}}
{{- if or (eq $wanted "true") (and (eq $wanted "auto") (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}yes{{ end -}}
{{- end -}}

{{- /* Takes a list: the chart, an account whose pods use the node's folders, their capabilities, and annotations. */ -}}
{{- define "drawbridge.securityContextConstraints" -}}
{{- if include "drawbridge.isOpenShift" (first .) }}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ index . 1 }}
  annotations: {{ last . }}
users: [{{ printf "system:serviceaccount:%s:%s" (first .).Release.Namespace (index . 1) | quote }}]
allowedCapabilities: {{ index . 2 | toJson }}
defaultAddCapabilities: []
requiredDropCapabilities: []
priority: 0
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: true
allowHostPID: false
allowHostPorts: true
allowPrivilegedContainer: false
readOnlyRootFilesystem: true
fsGroup: {type: RunAsAny}
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [configMap, emptyDir, hostPath, projected]
---
{{- end }}
{{- end -}}

{{- /* Takes a list of capabilities. */ -}}
{{- define "drawbridge.rootWith" -}}
runAsUser: 0
readOnlyRootFilesystem: true
capabilities: {drop: [ALL], add: {{ toJson . }}}
seccompProfile: {type: RuntimeDefault}
{{- if has "SYS_ADMIN" . }}
appArmorProfile: {type: Unconfined}
{{- else }}
allowPrivilegeEscalation: false
{{- end }}
{{- end -}}

{{- /* Takes a list: the chart, the name of an account and its two roles, and their annotations. */ -}}
{{- define "drawbridge.bindings" -}}
{{- $namespace := (first .).Release.Namespace | quote -}}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ index $ 1 }}
  {{- if eq $kind "Role" }}
  namespace: {{ $namespace }}
  {{- end }}
  {{- with last $ }}
  annotations: {{ toJson . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ index $ 1 }}}
subjects:
  - {kind: ServiceAccount, name: {{ index $ 1 }}, namespace: {{ $namespace }}}
{{- end }}
{{- end -}}

{{- /* Not empty if a relay serves each agent's metrics in the pod network. */ -}}
{{- define "drawbridge.relaysMetrics" -}}
{{- $metrics := .Values.metrics | default dict -}}
{{- $relay := dig "relay" "auto" $metrics | toString -}}
{{- if or $metrics.service .Values.serviceMonitor.enabled -}}
  {{- if eq $relay "true" }}yes{{ end -}}
  {{- if eq $relay "auto" -}}
    {{- range (lookup "v1" "Node" "" "").items -}}
      {{- if hasKey (.metadata.labels | default dict) "usernetes/host-ip" }}yes{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- /* Not empty unless it is switched off. Values that were reused from an earlier release lack it. */ -}}
{{- define "drawbridge.replacesPods" -}}
{{- if and .Values.controller.enabled (dig "replacePods" true .Values.controller) }}yes{{ end -}}
{{- end -}}

{{- define "drawbridge.keepsLinkEndpoints" -}}
{{- if and .Values.controller.enabled (dig "linkEndpoints" true .Values.controller) (include "drawbridge.drivers" . | fromYaml).net }}yes{{ end -}}
{{- end -}}

{{/* Whether the controller serves its metric. */}}
{{- define "drawbridge.countsWaitingClaims" -}}
{{- if and .Values.controller.enabled (or .Values.serviceMonitor.enabled (.Values.metrics | default dict).service) }}yes{{ end -}}
{{- end -}}

{{/* Whether a text is ADDRESS/PREFIX. Helm has no parser of addresses. */}}
{{- define "drawbridge.isIpPrefix" -}}
{{- $byte := "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])" }}
{{- $isIpv4 := regexMatch (replace "B" $byte "^(B[.]){3}B/(3[0-2]|[12]?[0-9])$") . }}
{{- $isIpv6 := regexMatch (replace "G" "[0-9a-fA-F]{1,4}" "^((G:){7}G|(G(:G)*)?::(G(:G)*)?)/(12[0-8]|1[01][0-9]|[1-9]?[0-9])$") . }}
{{- $groups := regexFindAll "[^:]+" (first (splitList "/" .)) -1 }}
{{- if or $isIpv4 (and $isIpv6 (not (and (contains "::" .) (gt (len $groups) 7)))) }}yes{{ end }}
{{- end }}

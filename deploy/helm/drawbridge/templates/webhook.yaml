{{- define "drawbridge.webhooks" -}}
metadata:
  name: drawbridge-webhook
  {{- if .Values.webhook.certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/drawbridge-webhook
  {{- end }}
webhooks:
{{- end }}
{{- /* Takes a list: the chart, and the webhook's name. */ -}}
{{- define "drawbridge.webhook" -}}
{{- $chart := first . }}
{{- $namespace := $chart.Release.Namespace }}
{{- $policies := dict "guard" "Ignore" "uninstall" "Fail" "check-guard" "Fail" "resize" (ternary "Ignore" "Fail" (include "drawbridge.config" $chart | fromYaml | dig "admission" "webhook" "" | eq "warn")) }}
{{- $policy := get $policies (last .) | default $chart.Values.webhook.failurePolicy }}
{{- $resources := list }}
{{- range $chart.Values.deviceClasses }}{{ $resources = append $resources .extendedResourceName | compact }}{{ end }}
{{- /* Any class can serve an extended resource. But a device plugin's pod must not have to wait for the controller. */}}
{{- $isExtended := ternary `name.contains("/")` (printf `(name.startsWith("deviceclass.resource.kubernetes.io/") || name in %s)` (toJson $resources)) (eq $policy "Ignore") }}
{{- $hasClaims := printf "has(object.spec.resourceClaims) || (object.spec.containers + object.spec.?initContainers.orValue([])).exists(container, container.?resources.?requests.orValue({}).exists(name, %s))" $isExtended }}
  - name: {{ last . }}.drawbridge.dra
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ $policy }}
    timeoutSeconds: 5
    clientConfig:
      service: {namespace: {{ quote $namespace }}, name: drawbridge-webhook, path: /{{ last . | replace "resize" "validate" }}}
    matchConditions:
      {{- if eq (last .) "check-guard" }}
      # A container that names a claim is guarded by that claim's CDI spec. So only the other pods wait for the controller.
      - name: a-container-leaves-a-claim-unnamed
        expression: >-
          [object.spec.containers + object.spec.?initContainers.orValue([])].exists(containers,
            containers.exists(container,
              object.spec.?resourceClaims.orValue([]).exists(claim,
                !container.?resources.?claims.orValue([]).exists(named, named.name == claim.name && !has(named.request))) ||
              containers.exists(other, other.?resources.?requests.orValue({}).exists(name,
                {{ $isExtended }} && !(name in container.?resources.?requests.orValue({}))))))
      {{- else if eq (last .) "guard" }}
      - name: no-pods-without-claims-or-extended-resources
        expression: >-
          {{ $hasClaims }}
      {{- else if eq (last .) "uninstall" }}
      {{- include "drawbridge.beginsUninstall" . | nindent 6 }}
      {{- else if eq (last .) "resize" }}
      {{- include "drawbridge.resizesClaimedCpus" . | nindent 6 }}
      {{- else }}
      - name: no-pods-without-claims-and-none-of-ours
        expression: >-
          request.resource.resource != "pods" || (request.namespace != {{ quote $namespace }} && ({{ $hasClaims }}))
      # A class with no configuration has nothing to check. So the chart's own do not wait for the controller.
      - name: no-classes-without-configuration
        expression: request.resource.resource != "deviceclasses" || has(object.spec.config)
      {{- end }}
{{- end }}
{{- define "drawbridge.resizesClaimedCpus" -}}
- name: the-pod-has-claims
  expression: has(object.spec.resourceClaims) || has(object.status.extendedResourceClaimStatus)
- name: a-cpu-request-changes
  expression: >-
    [[object, oldObject].map(pod, (pod.spec.containers + pod.spec.?initContainers.orValue([]) + [pod.spec]).map(part,
      part.?resources.?requests.?cpu.orValue("")))].exists(requests, requests[0] != requests[1])
{{- end }}
{{- $checksResizes := and .Values.webhook.validating (include "drawbridge.drivers" . | fromYaml).cpu }}
{{- if and .Values.webhook.mutating (not .Values.controller.enabled) }}{{ fail "webhook.mutating needs controller.enabled" }}{{ end }}
{{- if .Values.controller.enabled -}}
apiVersion: v1
kind: Service
metadata:
  name: drawbridge-webhook
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector:
    app.kubernetes.io/name: drawbridge-controller
  ports:
    - {name: https, port: 443, targetPort: https}
---
# The controller or cert-manager fills it in. So the controller needs no right to create a Secret.
apiVersion: v1
kind: Secret
metadata:
  name: drawbridge-webhook
  namespace: {{ .Release.Namespace | quote }}
{{- if .Values.webhook.certManager }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: drawbridge-webhook
  namespace: {{ .Release.Namespace | quote }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: drawbridge-webhook
  namespace: {{ .Release.Namespace | quote }}
spec:
  secretName: drawbridge-webhook
  dnsNames: [drawbridge-webhook.{{ .Release.Namespace }}.svc]
  issuerRef: {name: drawbridge-webhook}
{{- end }}
{{- $guards := dig "guard" true .Values.webhook }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "drawbridge.webhooks" . }}
{{- if .Values.webhook.validating }}
{{- include "drawbridge.webhook" (list . "validate") }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      - {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaims, resourceclaimtemplates], operations: [CREATE]}
      - {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [deviceclasses], operations: [CREATE, UPDATE]}
{{- end }}
{{- if $guards }}
{{- include "drawbridge.webhook" (list . "check-guard") }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
{{- end }}
{{- if $checksResizes }}
  # No node hears of a resize in time to refuse it, so this one waits for the controller.
{{- include "drawbridge.webhook" (list . "resize") }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/resize], operations: [UPDATE]}
{{- end }}
{{- include "drawbridge.webhook" (list . "uninstall") }}
    {{- include "drawbridge.releaseRecords" . | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets, configmaps], operations: [UPDATE]}
{{- $mutations := concat (ternary (list "mutate") list (eq true (dig "mutating" false .Values.webhook))) (ternary (list "guard") list $guards) }}
{{- if $mutations }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "drawbridge.webhooks" . }}
{{- range $mutations }}
{{- include "drawbridge.webhook" (list $ .) }}
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
{{- end }}
{{- end }}
{{- else if and $checksResizes (include "drawbridge.config" . | fromYaml | dig "admission" "prepare" "" | ne "warn") }}
# With no controller, nothing can tell whether a pod's claims are for CPUs.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: drawbridge-resize
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/resize], operations: [UPDATE]}
  matchConditions:
    {{- include "drawbridge.resizesClaimedCpus" . | nindent 4 }}
  validations:
    - expression: "false"
      message: the CPU requests of a pod with claims can change only where Drawbridge's controller is enabled, to check them
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drawbridge-resize
spec:
  policyName: drawbridge-resize
  validationActions: [Deny]
{{- end }}

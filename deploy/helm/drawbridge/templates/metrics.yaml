{{- $relays := include "drawbridge.relaysMetrics" . }}
{{- if or .Values.serviceMonitor.enabled (.Values.metrics | default dict).service -}}
apiVersion: v1
kind: Service
metadata:
  name: drawbridge-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: drawbridge
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: {{ if $relays }}drawbridge-metrics{{ else }}drawbridge{{ end }}
  ports:
    - {name: http, port: {{ .Values.node.httpPort }}, targetPort: http}
{{- end }}
{{- if $relays }}
---
# On Usernetes the agent's pod has the address of the physical host, which does not pass its port on.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: drawbridge-metrics
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: drawbridge-metrics
  template:
    metadata:
      labels: {{ merge (dict "app.kubernetes.io/name" "drawbridge-metrics") (.Values.node.podLabels | default dict) | toJson }}
    spec:
      serviceAccountName: drawbridge-agent
      automountServiceAccountToken: false
      {{- include "drawbridge.placement" (list . .Values.node) | nindent 6 }}
      containers:
        - name: relay
          {{- include "drawbridge.image" . | nindent 10 }}
          command: [drawbridge-agent, --relay-metrics=/run/agent/metrics.sock, "--http-address=:{{ .Values.node.httpPort }}"]
          ports:
            - {name: http, containerPort: {{ .Values.node.httpPort }}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- include "drawbridge.unprivileged" 1718 | nindent 12 }}
          resources: {requests: {cpu: 1m, memory: 8Mi}}
          volumeMounts:
            - {name: agent, mountPath: /run/agent, readOnly: true}
      {{- include "drawbridge.usesNodeFolders" . | nindent 6 }}
      volumes:
        # The agent makes it, and keeps nothing else there.
        - name: agent
          hostPath: {path: {{ clean .Values.kubeletRoot }}/plugins/drawbridge/metrics, type: Directory}
{{- end }}
{{- if include "drawbridge.countsWaitingClaims" . }}
---
apiVersion: v1
kind: Service
metadata:
  name: drawbridge-controller-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: drawbridge
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: drawbridge-controller
  ports:
    - {name: http, port: 9478, targetPort: http}
{{- end }}

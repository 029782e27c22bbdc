{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: drawbridge
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: drawbridge
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval | quote }}
      # A relay's address does not tell its node.
      relabelings: [{action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}]
{{- end }}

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
    - {port: http, path: /metrics, interval: {{ .Values.serviceMonitor.interval | quote }}}
{{- end }}

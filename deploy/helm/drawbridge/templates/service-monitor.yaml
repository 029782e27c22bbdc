{{- if .Values.serviceMonitor.enabled -}}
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
    app.kubernetes.io/name: drawbridge
  ports:
    - {name: http, port: {{ .Values.node.httpPort }}, targetPort: http}
---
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

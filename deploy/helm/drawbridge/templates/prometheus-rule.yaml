{{- if (.Values.prometheusRule | default dict).enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: drawbridge
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson (.Values.prometheusRule.labels | default dict) }}
spec:
  {{- .Files.Get "alerts.yaml" | trim | nindent 2 }}
{{- end }}

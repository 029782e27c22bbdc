apiVersion: v1
kind: ConfigMap
metadata:
  name: drawbridge
  namespace: {{ .Release.Namespace | quote }}
data:
  config.yaml: |
    {{- include "drawbridge.config" . | nindent 4 }}

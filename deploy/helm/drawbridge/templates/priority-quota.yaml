{{- $classes := list }}
{{- range list .Values.node.priorityClassName .Values.controller.priorityClassName }}
{{- if hasPrefix "system-" (. | default "") }}{{ $classes = append $classes . | uniq }}{{ end }}
{{- end }}
{{- if $classes -}}
# GKE admits pods of these classes only to a namespace that has a quota for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: drawbridge-priority
  namespace: {{ .Release.Namespace | quote }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: {{ toJson $classes }}}
{{- end }}

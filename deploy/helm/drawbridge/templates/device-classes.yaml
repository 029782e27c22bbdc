{{- $drivers := include "drawbridge.drivers" . | fromYaml }}
{{- $names := dict }}
{{- range $class, $family := dict "net" "net" "rdma" "net" "cpu" "cpu" "gpu" "gpu" }}
{{- $values := get $.Values.deviceClasses $class }}
{{- if and $values.create (get $drivers $family) }}
{{- if hasKey $names $values.name }}{{ fail (printf "deviceClasses: two classes are named %s" $values.name) }}{{ end }}
{{- $_ := set $names $values.name true }}
{{- $tests := list }}
{{- range get $drivers $family }}
{{- $test := printf "device.driver == %q" . }}
{{- if eq $class "rdma" }}{{ $test = printf "%s && device.attributes[%q].rdma" $test . }}{{ end }}
{{- $tests = append $tests $test }}
{{- end }}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: {{ $values.name | quote }}
  {{- with $values.extendedResourceName }}
  {{- /* For `drawbridge doctor`: without the gate, the API server drops the field silently. */}}
  annotations:
    drawbridge.dra/extended-resource-name: {{ quote . }}
  {{- end }}
spec:
  {{- with $values.extendedResourceName }}
  extendedResourceName: {{ quote . }}
  {{- end }}
  selectors:
    - cel:
        expression: {{ join " || " $tests | quote }}
{{- end }}
{{- end }}

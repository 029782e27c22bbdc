#!/usr/bin/env bats
# What the chart makes of its values, with no cluster.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"
CHART=deploy/helm/drawbridge

render() { helm template drawbridge "$CHART" --namespace elsewhere --kube-version 1.34.0 "$@"; }
classes() { render -s templates/device-classes.yaml "$@" | sed -n 's/^  name: "\(.*\)"/\1/p' | xargs; }

@test "the chart passes Helm's linter, is privileged nowhere, and keeps to its namespace" {
  helm lint --strict --kube-version 1.34.0 "$CHART"
  run -0 render --set serviceMonitor.enabled=true,webhook.mutating=true,webhook.certManager=true
  [[ $output == *'kind: ServiceMonitor'* && $output != *privileged:* && ! $output =~ namespace[:=]\ ?\"?drawbridge ]]
  refute prints 'ServiceMonitor|drawbridge-metrics' render
  refute prints relay-metrics render --set serviceMonitor.enabled=true
  prints 'relay-metrics.*metrics-socket' render --set serviceMonitor.enabled=true,metrics.relay=true
  prints 'requires kubeVersion' render --kube-version 1.33.5
}

@test "each alert of the PrometheusRule fires and stays silent as promtool expects" {
  promtool=$DRAWBRIDGE_CACHE/debian/promtool/usr/bin/promtool
  rules=$BATS_TEST_TMPDIR/rules.yaml
  refute prints PrometheusRule render
  prints 'kind: PrometheusRule.*"release":"mine"' render --set prometheusRule.enabled=true,prometheusRule.labels.release=mine
  render --set prometheusRule.enabled=true -s templates/prometheus-rule.yaml | sed '1,/^spec:/d' >"$rules"
  "$promtool" check rules "$rules"
  diff <(grep -oP ' alert: \K\w+' "$rules" | sort) <(grep -oP 'alertname: \K\w+' tests/tools/alerts.yaml | sort -u)
  cp tests/tools/alerts.yaml "$BATS_TEST_TMPDIR"
  "$promtool" test rules "$BATS_TEST_TMPDIR/alerts.yaml"
  sed -i 's/for: 5m/for: 1m/' "$rules"
  prints 'FAILED.*restarted' "$promtool" test rules "$BATS_TEST_TMPDIR/alerts.yaml"
}

@test "the controller serves its metric, and may list pods for it, only where metrics are asked for" {
  metric='metrics-address|controller-metrics|claims that pods wait for'
  refute prints "$metric" render
  refute prints "$metric" render --set metrics.service=true,controller.enabled=false
  [[ $(render --set serviceMonitor.enabled=true | grep -cE "$metric") == 3 ]]
}

@test "under SELinux, the pods with the node's folders may use them, and no others" {
  for template in node metrics uninstall; do
    [[ $(render --set serviceMonitor.enabled=true,metrics.relay=true -s "templates/$template.yaml" | grep -c '"type":"spc_t"') == 1 ]]
  done
  prints 'kind: Deployment' render -s templates/controller.yaml
  refute prints spc_t render -s templates/controller.yaml
  [[ $(render --set node.seLinuxOptions.type=super_t | grep -o '"type":"[a-z]*_t"' | sort -u) == '"type":"super_t"' ]]
}

@test "OpenShift gets constraints that allow the pods' capabilities, and no other cluster does" {
  refute prints openshift render
  refute prints openshift render --api-versions security.openshift.io/v1 --set openShift=false
  run -0 render --api-versions security.openshift.io/v1
  [[ $output == *'system:serviceaccount:elsewhere:drawbridge-agent'* && $output == *scc:nonroot-v2* ]]
  capabilities() { grep -oP "$1: \[\K[^]]*" <<<"$output" | tr , '\n' | sort -u; }
  [[ $(capabilities add) == *SYS_ADMIN* && $(capabilities add) == "$(capabilities allowedCapabilities)" ]]
}

@test "the node's /etc is needed only for GPUs, and the runtime's other folders can be named" {
  refute prints 'path: /etc' render
  prints 'path: /etc/cdi' render --set config.gpu.enabled=true
  refute prints 'path: /etc' render --set config.gpu.enabled=true,node.vendorCdiFolder=
  prints 'mountPath: /run/other/netns.*path: /run/other/netns' render --set node.netnsFolder=/run/other/netns
}

@test "the schema names a typo, and knows every field of the node configuration" {
  for value in nodes.httpPort=1 config.net.exlude=x config.cpu.mode=each 'presets={akri}' 'kubeletRoot=/a b' deviceClasses.net.extendedResourceName=bare; do
    prints "don't meet the specifications of the schema" render --set "$value"
  done
  for range in 192.0.2.1 192.0.2.256/24 192.0.2.0/33 2001:db8:7/48 :::/64 1::2::/64 1:2:3:4::5:6:7:8/64 ::/129; do
    prints "endpointRanges: \"$range\" is not ADDRESS/PREFIX" render --set "controller.endpointRanges={$range}"
  done
  prints 'range=0.0.0.0/0.*range=::/0.*range=2001:DB8::7/128.*range=1:2:3:4:5:6:7:8/64' \
    render --set 'controller.endpointRanges={0.0.0.0/0,::/0,2001:DB8::7/128,1:2:3:4:5:6:7:8/64}'
  prints 'two classes are named net.drawbridge.dra' render --set deviceClasses.rdma.name=net.drawbridge.dra
  prints 'needs controller.enabled' render --set webhook.mutating=true,controller.enabled=false
  prints 'all switched off' render --set config.net.enabled=false,config.cpu.enabled=false,config.dev.enabled=false
  fields=$(sed -E '/^message (VfSettings|HostPolicy|CpuClaimConfig)/,/^}/d' proto/settings.proto | grep -oP '\w+(?= = \d+;)' | sed -E 's/_(.)/\u\1/g')
  [[ $fields == *reservedCpus* ]]
  for field in $fields; do prints "\"$field\":" cat "$CHART/values.schema.json"; done
}

@test "a value that is left empty, or that YAML would change, is harmless or named" {
  for value in config node.podLabels controller.podAnnotations image.tag; do [[ $(render --set "$value=null") == "$(render)" ]]; done
  for value in image image.repository kubeletRoot deviceClasses.gpu deviceClasses.net.name node.httpPort node.agent controller.enabled webhook; do
    prints "missing property '${value##*.}'" render --set "$value=null"
  done
  prints 'drawbridge:1.10"' render --set-json 'image.tag="1.10",config.net.claimLimits.maxMtu="1500"'
  for value in image.tag=1.10 'config.net.exclude=[{"name": 1.10}]' 'config.net.claimLimits.maxMtu="abc"' config.version=2 'node.maxUnavailable="0%"'; do
    prints "don't meet the specifications of the schema" render --set-json "$value"
  done
}

@test "presets combine, leave the old drivers' classes alone, and give a configuration that the programs accept" {
  [[ $(classes) == 'cpu.drawbridge.dra net.drawbridge.dra rdma.drawbridge.dra' ]]
  [[ $(classes --set 'presets={dranet}') == 'net.drawbridge.dra rdma.drawbridge.dra' ]]
  [[ $(classes --set 'presets={dra-driver-cpu}') == cpu.drawbridge.dra ]]
  render --set 'presets={dranet,dra-driver-cpu},config.net.claimLimits.allowUmad=false' -s templates/config.yaml |
    sed -n 's/^    //p' >"$BATS_TEST_TMPDIR/config.yaml"
  prints 'driverName: dra.cpu.  enabled: true.*allowUmad: false.*driverName: dra.net.  enabled: true' cat "$BATS_TEST_TMPDIR/config.yaml"
  prints 'dev:.  enabled: false.gpu:.  enabled: false' cat "$BATS_TEST_TMPDIR/config.yaml"
  out/bin/drawbridge validate --config "$BATS_TEST_TMPDIR/config.yaml" -f examples/dranet.yaml
}

@test "rights and capabilities follow the configuration, overrides included" {
  prints gpu.drawbridge.dra classes --set-json 'config.overrides=[{"nodes": ["g*"], "gpu": {"enabled": true}}]'
  prints 'resourceNames: \["net.drawbridge.dra","x.example.com",' render --set-json 'config.overrides=[{"nodes": ["a"], "net": {"driverName": "x.example.com"}}]'
  prints resize.drawbridge.dra render
  for value in webhook.validating=false config.cpu.enabled=false controller.enabled=false,webhook.validating=false; do
    refute prints pods/resize render --set "$value"
  done
  prints SETUID render
  prints 'add: \["NET_ADMIN","SYS_ADMIN","NET_RAW","MKNOD"\]' render --set config.net.claimLimits.denyDhcp=true
  prints 'resources: \[pods\], verbs: \[delete\].*name: drawbridge-replace-pods' render
  refute prints 'resources: \[pods\], verbs: \[delete\]|pods/status|drawbridge-replace-pods' render --set controller.replacePods=false
}

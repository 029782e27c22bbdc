#!/usr/bin/env bats
# Each kind of verdict, through the real API server. The whole rule table is in
# unprivileged-agent/cli/rule_table_test.cc.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

undo() {
  kubectl delete --ignore-not-found deviceclass/mine customresourcedefinition/{issuers,certificates}.cert-manager.io
}

# says PATTERN [JQ_FILTER]: what the API server says to standard input.
says() { jq "${2:-.}" | prints "$1" try; }
ALLOWED='^[a-z0-9./-]+ created \(server dry run\)$'

controller_address() { echo "$(kubectl -n drawbridge get endpointslices -o 'jsonpath={..addresses[0]}'):9443"; }

post() { host curl --silent --insecure --noproxy '*' --data-binary @- "https://$(controller_address </dev/null)/validate"; }

served_certificate() { host openssl s_client -connect "$(controller_address)" </dev/null 2>/dev/null | openssl x509; }

@test "a typo in a claim, a template or a class fails at once, and names the field" {
  claim c ifName=lab0 "$FAST0" | says "$ALLOWED"
  claim c ifName=lab0 '{"interface": {"mut": 1}}' | says 'denied the request: spec.devices.config\[0\].opaque.parameters.interface.mut: unknown'
  of cpu claim c a=b '{"cpuConfig": {"bindMemry": true}}' |
    says 'spec.spec.devices.config\[0\].opaque.parameters.cpuConfig.bindMemry: unknown' '.kind += "Template" | .spec = {spec: .spec}'
  of gpu claim c a=b '{"sharing": 2}' | says 'spec.config\[0\].opaque.parameters.sharing: unknown' '.kind = "DeviceClass" | .spec = {config: .spec.devices.config}'
}

@test "a claim's CPUs are judged, also through a class of one's own" {
  kubectl get deviceclass cpu.drawbridge.dra -o json | create '.metadata = {name: "mine"}'
  cpu_claim c '{"deviceClassName": "mine", "count": 32}' | says "$ALLOWED"
  cpu_claim c '{"deviceClassName": "mine", "count": 33}' | says 'denied.*count: the claim would hold 33 devices'
}

@test "a pod's request must mirror its claim or template, exactly" {
  cpu_claim c | create
  cpu_claim t | create '.kind += "Template" | .spec = {spec: .spec}'
  cpu_pod p c 1000m | says "$ALLOWED" '.spec.containers += [{name: "aid", image: "x", resources: {requests: {cpu: "50m"}}}]'
  cpu_pod p c 800m | says 'denied.*spec.containers\[0\].resources.requests.cpu: must be 1, .*it is 800m'
  cpu_pod p t 2 | says 'denied.*must be 1' '.spec.resourceClaims = [{name: "t", resourceClaimTemplateName: "t"}]'
  cpu_pod p c | says 'denied.*an init container' '.spec.initContainers = .spec.containers | .spec.containers = [{name: "app", image: "x"}]'
  pod p c | says "$ALLOWED" '.spec.resources.requests.cpu = 1'
  pod p c | says 'denied.*spec.resources.requests.cpu: must be at least 1' '.spec.resources.requests.cpu = "999m"'
  by_class='.spec.containers[0].resources.limits["deviceclass.resource.kubernetes.io/cpu.drawbridge.dra"] = 1'
  pod p | says 'denied.*requests.cpu: must be 1, .*it is missing' "$by_class"
  pod p | says "$ALLOWED" "$by_class | .spec.containers[0].resources.requests.cpu = 1"
  cpu_pod p absent | says '^Warning: .*there is no ResourceClaim "absent" yet.*created'
}

@test "a running holder keeps its claim from other pods, can be relabelled, and cannot be resized wrongly" {
  cpu_claim c | create
  cpu_pod p c | create '.spec.containers[0].resources.requests.memory = "16Mi"'
  is_running p
  cpu_pod second c | says 'denied.*held by the pod "p"'
  kubectl label pod p new=label
  # Before 1.37, the API server refuses such a resize before it asks, so we ask in its place.
  review() {
    kubectl get pod p -o json | jq '{request: {uid: "u", namespace: "default", subResource: "resize", oldObject: .,
      object: (.spec.containers[0].resources.requests += '"$1"')}}' | post
  }
  prints '"allowed":false.*must be 1' review '{cpu: "500m"}'
  prints '"allowed":true' review '{memory: "32Mi"}'
}

@test "even failing closed, it blocks neither pods without claims nor Drawbridge's own" {
  policy() { kubectl get validatingwebhookconfiguration drawbridge-webhook -o json | jq ".webhooks[0].failurePolicy = \"$1\"" | kubectl replace -f -; }
  is_blocked() { pod p c | says 'failed calling webhook'; }
  silence_webhook
  pod p c | says "$ALLOWED"
  policy Fail
  eventually is_blocked
  pod p | says "$ALLOWED"
  pod p c | says "$ALLOWED" '.metadata.namespace = "drawbridge"'
  policy Ignore
}

@test "while the controller is away, a pod is created only if its claims guard every container, and its CPU requests stay" {
  claim c ifName=lab0 | create
  unguarded=('del(.spec.containers[0].resources)' '.spec.containers[0].resources.claims[0].request = "r"'
    '.spec.initContainers = [{name: "first", image: "x"}]' '.spec.resourceClaims += [{name: "d", resourceClaimName: "d"}]'
    'del(.spec.containers[0].resources) | .metadata.namespace = "drawbridge"')
  is_refused() { pod p c | says "$1" "$2"; }
  for change in "${unguarded[@]}"; do
    pod p c | jq "$change" | prints 'required-plugins.noderesource.dev: ...drawbridge' try -o yaml
  done
  small='.spec.containers[0].resources = {requests: {cpu: "10m", memory: "16Mi"}}'
  pod sized c | create "$small"
  pod plain | create "$small"
  resize sized cpu 20m
  # Only the call that would annotate it fails.
  touch "$BATS_TEST_TMPDIR/upgraded"
  kubectl delete mutatingwebhookconfiguration drawbridge-webhook
  eventually is_refused 'denied.*the pod lacks the annotations' "${unguarded[0]}"
  kubectl -n drawbridge delete deployment drawbridge-controller --cascade=foreground
  for change in "${unguarded[@]}"; do is_refused 'failed calling webhook "check-guard.drawbridge.dra"' "$change"; done
  pod p c | says "$ALLOWED"
  pod p | says "$ALLOWED"
  prints 'failed calling webhook "resize.drawbridge.dra"' resize sized cpu 30m
  resize sized memory 32Mi
  resize plain cpu 30m
  lab install --set controller.enabled=false
  eventually prints "only where Drawbridge's controller is enabled" resize sized cpu 30m --dry-run=server
  resize sized memory 48Mi
  resize plain cpu 40m
}

@test "the mutating webhook fills in a missing request" {
  cpu_claim c '{"count": 3}' | create
  pod p c | says 'denied.*it is missing'
  upgrade --set webhook.mutating=true
  is_filled_in() { pod p c | prints '^3$' try -o 'jsonpath={.spec.containers[0].resources.requests.cpu}'; }
  eventually is_filled_in
  cpu_pod p c 2 | says 'denied.*must be 3'
}

@test "warn-only lets a wrong pod in, and native accounting needs its gate" {
  cpu_claim c | create
  reconfigure 'admission: {webhook: warn}'
  eventually webhook_is_heard
  cpu_pod p c 800m | says '^Warning: .*must be 1.*created'
  reconfigure 'cpu: {nodeAllocatable: true}'
  eventually webhook_is_heard
  eventually prints 'drops the device field "nodeAllocatableResources"' logs_of agent
  is_refused() { pod p c | says 'cpu.nodeAllocatable has no effect.*denied.*must be 1'; }
  eventually is_refused
}

@test "its own certificate is made again when it is lost, with no restart" {
  before=$(served_certificate)
  kubectl -n drawbridge patch secret drawbridge-webhook -p '{"data": null}'
  is_renewed() { now=$(served_certificate) && [[ $now != "$before" ]]; }
  eventually is_renewed
  eventually webhook_is_heard
  head -c 8M /dev/zero | prints 'over the limit' post
}

# declare_kind GROUP KIND: lets the cluster store it.
declare_kind() {
  jq -n --arg group "$1" --arg kind "$2" '($kind | ascii_downcase + "s") as $plural | {apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition", metadata: {name: "\($plural).\($group)"}, spec: {group: $group, scope: "Namespaced",
      names: {kind: $kind, plural: $plural}, versions: [{name: "v1", served: true, storage: true,
        schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}' | create
  eventually kubectl get "$2"
}

@test "a certificate that something else keeps is served, and reloaded" {
  # Does what cert-manager would: fills the Secret, and injects the authority.
  issue() {
    (cd "$BATS_TEST_TMPDIR" && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
      -addext subjectAltName=DNS:drawbridge-webhook.drawbridge.svc -keyout key -out crt)
    kubectl -n drawbridge create secret generic drawbridge-webhook --from-file={"tls.crt=$BATS_TEST_TMPDIR/crt","tls.key=$BATS_TEST_TMPDIR/key"} \
      --dry-run=client -o json | kubectl apply -f -
  }
  is_served() { [[ $(served_certificate) == "$(<"$BATS_TEST_TMPDIR/crt")" ]]; }
  declare_kind cert-manager.io Issuer
  declare_kind cert-manager.io Certificate
  upgrade --set webhook.certManager=true
  prints '^drawbridge-webhook$' kubectl -n drawbridge get certificate drawbridge-webhook -o 'jsonpath={.spec.secretName}'
  refute kubectl auth can-i --as system:serviceaccount:drawbridge:drawbridge-controller update validatingwebhookconfigurations/drawbridge-webhook
  issue
  # A change to the pod makes the kubelet bring its volumes up to date.
  renew() { kubectl -n drawbridge annotate pods -l app.kubernetes.io/name=drawbridge-controller "$1=yes"; }
  renew first
  eventually is_served
  issue
  renew second
  eventually is_served
  kubectl patch validatingwebhookconfiguration drawbridge-webhook --type=json \
    -p '[{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": "'"$(base64 -w0 "$BATS_TEST_TMPDIR/crt")"'"}]'
  eventually webhook_is_heard
  restore_chart
}

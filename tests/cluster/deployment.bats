#!/usr/bin/env bats
# Each program holds what it should, and no more.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/explain.bash
source "$BATS_TEST_DIRNAME/explain.bash"

undo() {
  if [[ -n ${background:-} ]]; then host kill -KILL "$background"; fi
}

# in_background COMMAND...: runs on the lab's host until the test ends.
in_background() {
  # shellcheck disable=SC2016
  background=$(host sh -c '"$@" >/dev/null 2>&1 3>&- 4>&- & echo $!' sh "$@")
}

@test "the node is rootless" {
  prints '^ *0 +61000 +1' node cat /proc/self/uid_map
  prints '^61000$' host sh -c 'ps -o uid= -C kubelet,containerd,kube-apiserver,etcd | tr -d " " | sort -u'
}

@test "the agent has the token and no privilege" {
  pid=$(pid_of agent)
  prints 'Uid:.1717.*CapPrm:.0{16}.*CapBnd:.0{16}.*NoNewPrivs:.1.*Seccomp:.2' node cat "/proc/$pid/status"
  prints '^ro,' node findmnt --task "$pid" --noheadings --output OPTIONS /
  node test -s "/proc/$pid/root/run/secrets/kubernetes.io/serviceaccount/token"
  for path in run/cdi run/nri run/netns run/drawbridge; do refute node test -e "/proc/$pid/root/$path"; done
}

@test "the helper has seven capabilities, the runtime's sockets, no token and no port" {
  pid=$(pid_of helper)
  prints 'CapEff:.00000000082034c0.*CapBnd:.00000000082034c0.*NoNewPrivs:.1' node cat "/proc/$pid/status"
  prints '^ro,' node findmnt --task "$pid" --noheadings --output OPTIONS /
  node test -S "/proc/$pid/root/run/nri/nri.sock"
  refute node test -e "/proc/$pid/root/run/secrets"
  prints drawbridge-agen node ss --listening --tcp --udp --processes
  refute prints drawbridge-help node ss --listening --tcp --udp --processes
}

@test "the agent's account cannot read secrets, make pods or allocate claims" {
  can() { kubectl auth can-i --as system:serviceaccount:drawbridge:drawbridge-agent "$@"; }
  can get resourceclaims
  refute can get secrets
  refute can get secrets/drawbridge-webhook -n drawbridge
  refute can create pods
  refute can update resourceclaims
}

@test "an agent's token writes only its own node's slices and report" {
  writes() { slices '.[0] | .metadata = {name: "new"}' | jq "$2" | prints "$1" as_agent create --dry-run=server --validate=false -f -; }
  writes 'created' .
  writes 'only for the node that its token names' '.spec.nodeName = "node2"'
  writes 'only for the node that its token names' 'del(.spec.nodeName) | .spec.allNodes = true'
  writes "in its own node's pool" '.spec.pool.name = "node2"'
  writes "only its own drivers' slices" '.spec.driver = "gpu.example.com"'
  writes 'only for the node that its token names' '{apiVersion: "drawbridge.dra/v1alpha1", kind: "DiscoveryReport", metadata: {name: "node2"}}'
  slices '.[0] | .metadata = {name: "theirs"} | .spec |= (.nodeName = "node2" | .pool.name = "node2" | .driver = "gpu.example.com")' | create
  prints 'only for the node' as_agent delete --wait=false resourceslice theirs
  kubectl delete resourceslice theirs
}

@test "a pod written for a device plugin gets a link through extendedResourceName" {
  gates() { diagnosis feature-gates host drawbridge doctor --kubeconfig /run/lab/pki/admin.kubeconfig; }
  upgrade --set deviceClasses.net.extendedResourceName=example.com/link
  if ! is_since 1.36; then
    prints '^failed: extendedResourceName needs DRAExtendedResource => .*DRAExtendedResource=true' gates
    with_gates_everywhere DRAExtendedResource=true
    prints '^failed: a class lost its extendedResourceName.* => run .helm upgrade' gates
    upgrade --set deviceClasses.net.extendedResourceName=example.com/link
  fi
  prints '^ok: on: [^;]*DRAExtendedResource' gates
  # wants RESOURCE: a pod of which only one container asks for it.
  wants() { pod p | jq --arg name "$1" '.spec.initContainers = [.spec.containers[0] | .name = "first" | .command = ["true"]] | .spec.containers[0].resources = {limits: {($name): 1}}'; }
  create_wanting() { wants "$1" | create; }
  is_guarded() { wants "$1" | prints required-plugins try -o yaml; }
  # A kubelet that starts takes the controller for unready until it has probed it.
  eventually is_guarded deviceclass.resource.kubernetes.io/net.drawbridge.dra
  refute is_guarded example.com/other
  eventually create_wanting example.com/link
  is_running p
  prints 'lab[01]' in_pod p ip link
  prints required-plugins kubectl get pod p -o yaml
  wants example.com/link | create '.metadata.name = "two" | .spec.containers[0].resources.limits[] = 2'
  is_explained two held "the pod's extended resource.*pod default/p "
  kubectl delete pod two p
  kubectl delete mutatingwebhookconfiguration drawbridge-webhook
  says() { wants "$1" | prints "$2" try; }
  eventually says example.com/link 'the pod lacks the annotations'
  says example.com/other created
}

@test "the tests for an installed cluster pass here" {
  host env -i CI=true DRAWBRIDGE_TEST_LINK=lab1 DRAWBRIDGE_TEST_DEVICE=/dev/full \
    PATH=/run/lab/bin:/usr/bin:/bin "HOME=$BATS_TEST_TMPDIR" KUBECONFIG=/run/lab/pki/admin.kubeconfig \
    bats --tap tests/installed
}

@test "the API server takes the plain manifests" {
  helm template drawbridge deploy/helm/drawbridge --namespace drawbridge --kube-version 1.34.0 --no-hooks |
    cat deploy/helm/namespace.yaml - >"$BATS_TEST_TMPDIR/plain.yaml"
  apply() { kubectl apply --dry-run=server --server-side --force-conflicts -f -; }
  prints 'namespace/drawbridge.*daemonset.apps/drawbridge' apply <"$BATS_TEST_TMPDIR/plain.yaml"
  refute apply < <(sed 's/hostNetwork:/hostNet:/' "$BATS_TEST_TMPDIR/plain.yaml")
}

@test "a namespace without its label is named in events" {
  kubectl create namespace strict
  kubectl label namespace strict pod-security.kubernetes.io/enforce=baseline
  kubectl -n strict create serviceaccount drawbridge-agent
  kubectl -n drawbridge get daemonset drawbridge -o json | create '.metadata = {name: "drawbridge", namespace: "strict"}'
  eventually prints 'violates PodSecurity' kubectl -n strict get events
  kubectl delete namespace strict --wait=false
}

@test "without its image Drawbridge's pod says so, and a pod with a claim says that the driver is away" {
  claim c ifName=lab0 | create
  lab stop kubelet
  pod p c | create
  kubectl wait --for=condition=PodScheduled pod/p
  touch "$BATS_TEST_TMPDIR/kept-off"
  lab install --set image.tag=absent
  kubectl -n drawbridge delete pods -l app.kubernetes.io/name=drawbridge --force --grace-period=0
  node kill -TERM "$(pid_of agent)"
  lab start kubelet
  eventually prints ErrImagePull kubectl -n drawbridge get events
  eventually prints 'net.drawbridge.dra is not registered' events p
}

@test "the agent serves its probes and metrics" {
  prints '^ok' agent_get /healthz
  prints 'drawbridge_devices\{driver="net.drawbridge.dra"\} 2' agent_get /metrics
  prints 'process_cpu_seconds_total [0-9].*process_open_fds [1-9].*process_resident_memory_bytes [1-9].*process_start_time_seconds [1-9]' agent_get /metrics
  prints 'try /healthz' agent_get /elsewhere
  prints 'over the limit' node curl --silent --noproxy '*' --data x http://127.0.0.1:9478/healthz
}

@test "an API server without resource.k8s.io/v1 gets a clear error" {
  pki=/run/lab/pki
  in_background kube-apiserver --etcd-servers=http://127.0.0.1:2379 --etcd-prefix=/older --secure-port=6443 \
    --runtime-config=resource.k8s.io/v1=false --advertise-address=192.0.2.1 --service-cluster-ip-range=203.0.113.0/24 \
    "--tls-cert-file=$pki/server.crt" "--tls-private-key-file=$pki/server.key" "--client-ca-file=$pki/ca.crt" \
    --service-account-issuer=lab "--service-account-"{,signing-}"key-file=$pki/service-accounts.key"
  host sh -c "sed 's/203.0.113.1/&:6443/' $pki/admin.kubeconfig >$pki/older.kubeconfig"
  eventually kubectl --kubeconfig "$pki/older.kubeconfig" get --raw /readyz
  prints '^failed: .*does not serve.* => upgrade' diagnosis kubernetes host drawbridge doctor --kubeconfig "$pki/older.kubeconfig"
  run -1 host drawbridge-agent --kubeconfig "$pki/older.kubeconfig" --node-name node1 --http-address ''
  [[ $output == *"(v$DRAWBRIDGE_KUBERNETES."*') does not serve resource.k8s.io/v1; Drawbridge needs Kubernetes 1.34 or later'* ]]
}

@test "the controller's account reaches only its own Secret and webhooks" {
  can() { kubectl auth can-i --as system:serviceaccount:drawbridge:drawbridge-controller -n drawbridge "$@"; }
  for kind in secrets validatingwebhookconfigurations; do
    can update "$kind/drawbridge-webhook"
    refute can get "$kind/another"
    refute can create "$kind"
  done
}

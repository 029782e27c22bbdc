#!/usr/bin/env bats
# Devices found by rule, external handlers, and brokers.
# shellcheck disable=SC2016  # Pods' shells and jq expand these.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/discovery.bash
source "$BATS_TEST_DIRNAME/discovery.bash"

undo() {
  remove_discovery
  kubectl delete rolebindings,roles --all
  kubectl -n drawbridge delete --ignore-not-found secret/login configmap/site
  kubectl -n drawbridge scale deployment drawbridge-controller --replicas=1
}

stays_pending() { eventually prints 'FailedScheduling.*cannot allocate all claims' events "$1"; }

# bats test_tags=runtime
@test "a pod claims a device by path, a selector excludes the other, and a capacity of 2 leaves the third Pending" {
  kubectl apply -f examples/device-by-path.yaml
  is_running writer
  prints 'DEVICE_PATH_[0-9A-F]{6}=/dev/full' in_pod writer env
  prints '^/dev/full testing$' in_pod writer sh -c 'echo "$DEVICE_PATH $PURPOSE"'
  prints '"/dev/full"' of dev metadata writer 'resourceclaimtemplates/sink/*' '.requests[0].devices[0].attributes'
  eventually prints 'sinks +paths +2 +2 +1 +True' kubectl get discoveryconfigurations
  for name in second third; do
    pod "$name" sink | create '.spec.resourceClaims = [{name: "sink", resourceClaimTemplateName: "sink"}]'
    [[ $name == third ]] || is_running "$name"
  done
  stays_pending third
  kubectl delete pod writer
  is_running third
}

@test "two configurations share one device's capacity, and edits and deletions disturb no pod" {
  configuration first paths '{discoveryDetails: "paths: [/dev/zero]", extraProperties: {FROM: "first"}}'
  eventually prints '^first-[0-9a-f]{6}$' of dev device_names
  configuration second udev '{capacity: 3, discoveryDetails: {udevRules: ["SUBSYSTEM==\"mem\", KERNEL==\"zero|nothing*\""]}}'
  class_pod a second
  is_running a
  class_pod b first
  stays_pending b

  configuration second udev '{capacity: 1, discoveryDetails: {udevRules: ["KERNEL==\"zero\""]}}'
  kubectl delete pod/b discoveryconfiguration/first
  eventually refute kubectl get deviceclass first
  eventually is_silent of dev device_names
  class_pod c second
  stays_pending c
  in_pod a kill 1 || true
  eventually prints '^1 true' kubectl get pod a -o 'jsonpath={..restartCount} {..containerStatuses[0].ready}'
  prints 'FROM=first' in_pod a env
  kubectl delete pod a
  is_running c

  configuration second udev '{nodeSelector: {bench: "yes"}, discoveryDetails: {udevRules: ["KERNEL==\"zero\""]}}'
  eventually is_silent of dev device_names
  kubectl label node node1 bench=yes
  eventually prints '^second-' of dev device_names
  kubectl label node node1 bench-
}

@test "a rule that cannot be evaluated, and a node outside the policy, offer nothing and say why" {
  configuration broken udev '{discoveryDetails: {udevRules: ["KERNEL==\"null\"", "SUBSYSTEM==\"mem\", PROGRAM==\"x\""]}}'
  configuration tagged udev '{discoveryDetails: {udevRules: ["KERNEL==\"null\", TAG!=\"x\""]}}'
  configuration greedy udev '{discoveryDetails: {udevRules: ["KERNEL==\"tty|ptmx\""]}}'
  eventually prints 'udevRules\[1\]: column 19: .*PROGRAM.*"Invalid"' status_of discoveryconfiguration/broken
  eventually prints "node1: .*column 17: this needs udev's database" status_of discoveryconfiguration/tagged
  eventually prints '/dev/ptmx.. is not in dev.allowedNodes' status_of discoveryconfiguration/greedy
  is_silent of dev device_names
}

@test "external handlers, on a socket and on TCP, get their properties, stay within the policy, and fail alone" {
  kubectl -n drawbridge create secret generic login --from-literal=password=sesame
  kubectl -n drawbridge create configmap site --from-literal=room=B7
  upgrade --set 'discovery.secrets={login},discovery.configMaps={site}'
  configuration meters remote '{discoveryDetails: "devices: [{id: meter}]"}'
  start_handler local
  eventually prints 'no node has a handler named ..remote.*"NoHandler","status":"False"' status_of discoveryconfiguration/meters
  start_handler remote --tcp-address 127.0.0.1:10000
  eventually prints '"Discovering","status":"True"' status_of discoveryconfiguration/meters
  configuration scopes local '{discoveryDetails: {devices: [{id: "good", node: "/dev/zero", mount: "/run/lab/peers"},
      {id: "up", mount: "/run/lab/peers/../pki"}, {id: "memory", node: "/dev/null/../mem"}]},
    discoveryProperties: [{name: "PLAIN", value: "text"}, {name: "LD_PRELOAD", value: "x"},
      {name: "SECRET", valueFrom: {secretKeyRef: {name: "login", key: "password"}}},
      {name: "ROOM", valueFrom: {configMapKeyRef: {name: "site", key: "room"}}}]}'
  configuration confused remote '{discoveryDetails: "devices: [{}]"}'
  eventually prints '^meters-[0-9a-f]{6} scopes-[0-9a-f]{6}$' of dev device_names
  eventually prints 'dev.allowedNodes.*dev.allowedMounts' status_of discoveryconfiguration/scopes
  eventually prints 'the handler ended its answer.*DiscoveryFailed' status_of discoveryconfiguration/confused
  class_pod p scopes
  is_running p
  prints '^good text sesame B7 $' in_pod p sh -c 'echo "$EXAMPLE_ID $PLAIN $SECRET $ROOM $LD_PRELOAD"'
  in_pod p sh -ec 'head -c 1 /dev/example; test -d /example/lab0'
  refute in_pod p touch /example/new

  versions=$(of dev slices '[.[].metadata.resourceVersion]')
  kill_container agent
  [[ $(of dev slices '[.[].metadata.resourceVersion]') == "$versions" ]]
  # A slow handler delays no other, and keeps its devices in the report.
  signal_handler STOP local
  kill_container agent
  eventually prints '^meters-[0-9a-f]{6}$' of dev device_names
  prints '"devices":1' status_of discoveryconfiguration/scopes
  signal_handler CONT local
  eventually prints scopes of dev device_names
  kill_handler local
  eventually prints '^meters-[0-9a-f]{6}$' of dev device_names
  eventually prints 'cannot be reached' status_of discoveryconfiguration/scopes
  in_pod p test -c /dev/example
}

# broker_template SPEC_JQ
broker_template() {
  jq -n '{containers: [{name: "main", image: "lab/tools:1", command: ["sleep", "inf"]}], terminationGracePeriodSeconds: 1} as $pod |
    {deployment: {template: {spec: $pod}}} as $deployment |
    {job: {template: {spec: ($pod | .restartPolicy = "Never" | .containers[0].command = ["true"])}}} as $job |
    {apiVersion: "drawbridge.dra/v1alpha1", kind: "BrokerTemplate", metadata: {name: "b"}, spec: ({configuration: "sinks"} + '"$1"')}'
}

kept() { kubectl get deployments,jobs,services,resourceclaimtemplates -l drawbridge.dra/broker-template -o name | sed 's/\..*\//\//; s/-.*/-*/' | xargs; }

@test "brokers and Services follow their devices and their template, in a namespace that allows them" {
  configuration sinks paths '{discoveryDetails: {paths: ["/dev/null", "/dev/full"]}}'
  broker_template '{deviceBroker: $deployment, configurationBroker: $job, deviceService: {ports: [{port: 80}]},
    configurationService: {ports: [{port: 80}]}}' | create
  eventually prints 'brokers are not allowed in this namespace' status_of brokertemplate/b
  kubectl create rolebinding brokers --clusterrole=drawbridge-brokers --serviceaccount=drawbridge:drawbridge-controller
  eventually prints '^(deployment/b-\* ){2}job/b service/b (service/b-\* ){2}(resourceclaimtemplate/b-\* ?){2}$' kept
  kubectl wait --timeout="${WAIT_SECONDS}s" --for=condition=Available deployments --all
  kubectl wait --timeout="${WAIT_SECONDS}s" --for=condition=Complete job/b
  paths=$(for name in $(kubectl get deployments -o name); do in_pod "$name" sh -c 'echo $DEVICE_PATH'; done | sort | xargs)
  [[ $paths == '/dev/full /dev/null' ]]
  eventually prints '^true true$' kubectl get endpointslices -l kubernetes.io/service-name=b -o 'jsonpath={..conditions.ready}'

  configuration sinks paths '{discoveryDetails: {paths: ["/dev/null"]}}'
  eventually prints '^deployment/b-\* job/b service/b service/b-\* resourceclaimtemplate/b-\*$' kept
  configuration sinks paths '{discoveryDetails: {paths: ["/dev/absent"]}}'
  eventually is_silent kept
  configuration sinks paths '{discoveryDetails: {paths: ["/dev/null"]}}'
  eventually prints deployment kept
  kubectl delete brokertemplate b
  eventually is_silent kept
}

@test "a template gives its author no right that they lack" {
  kubectl create role author --verb=create,delete --resource=brokertemplates,jobs,resourceclaimtemplates
  kubectl create rolebinding author --role=author --user=ada
  {
    broker_template '{deviceBroker: $job}' | prints '^brokertemplate.* created' try --as=ada
    broker_template '{deviceBroker: $deployment}' | prints 'needs the right to create and delete deployments' try --as=ada
    broker_template '{deviceBroker: $job, deviceService: {}}' | prints 'needs the right .* services' try --as=ada
  }
  refute kubectl auth can-i create deployments --as system:serviceaccount:drawbridge:drawbridge-controller
}

@test "of two controllers one acts, and the other takes over when that hangs" {
  leader() { kubectl -n drawbridge get lease drawbridge-controller -o 'jsonpath={.spec.holderIdentity}'; }
  kubectl -n drawbridge scale deployment drawbridge-controller --replicas=2
  kubectl -n drawbridge rollout status deployment drawbridge-controller
  configuration one paths '{discoveryDetails: {paths: ["/dev/null"]}}'
  eventually prints '"devices":1' status_of discoveryconfiguration/one
  first=$(leader)
  pid=$(for one in $(pid_of controller); do if node grep -qz "^HOSTNAME=$first$" "/proc/$one/environ"; then echo "$one"; fi; done)
  node kill -STOP "$pid"
  configuration two paths '{discoveryDetails: {paths: ["/dev/zero"]}}'
  eventually kubectl get deviceclass two
  second=$(leader)
  node kill -CONT "$pid"
  [[ $second != "$first" ]]
  prints 'now leads' kubectl -n drawbridge logs "$second"
  configuration three paths '{discoveryDetails: {paths: ["/dev/full"]}}'
  eventually kubectl get deviceclass three
  [[ $(leader) == "$second" ]]
}

@test "a handler that restarts at another address is Ready again, and one that runs as root is told of the uid" {
  configuration meters remote '{discoveryDetails: "devices: []"}'
  start_handler remote --tcp-address 127.0.0.1:10000
  eventually prints '"Discovering","status":"True"' status_of discoveryconfiguration/meters
  kill_handler remote
  eventually prints 'the handler cannot be reached' status_of discoveryconfiguration/meters
  start_handler remote
  eventually prints '"Discovering","status":"True".*"devices":0' status_of discoveryconfiguration/meters
  kill_handler remote
  node sh -c "handler-remote-$BATS_TEST_NUMBER --directory /var/lib/drawbridge-handlers --name remote >/dev/null 2>&1 3>&- 4>&- & echo \$! >/run/handler-root.pid"
  eventually prints 'belongs to uid 0, .*run the handler as uid 1717' status_of discoveryconfiguration/meters
}

# shellcheck shell=bash
# What the tests of discovered devices share.

# configuration NAME HANDLER SPEC_JQ: applies a DiscoveryConfiguration.
configuration() {
  jq -n --arg name "$1" --arg handler "$2" '{apiVersion: "drawbridge.dra/v1alpha1", kind: "DiscoveryConfiguration",
    metadata: {name: $name}, spec: ({discoveryHandlerName: $handler} + '"$3"')}' | kubectl apply -f -
}

status_of() { kubectl get "$1" -o json | jq -c .status; }

# class_pod NAME CLASS: a pod with a claim of the same name, for any device of the class.
class_pod() {
  cpu_claim "$1" "{\"deviceClassName\": \"$2\"}" | create
  pod "$1" "$1" | create
}

# start_handler NAME FLAG...: the example handler, in the node, as the agent's user.
start_handler() {
  host install "$ROOT/out/tests/cluster/drawbridge-example-handler" "/run/lab/bin/handler-$1-$BATS_TEST_NUMBER" 2>/dev/null || true
  # shellcheck disable=SC2016
  node sh -c 'setpriv --reuid 1717 --regid 1717 --clear-groups "$@" >/dev/null 2>&1 3>&- 4>&- & echo $! >"/run/handler-$0.pid"' \
    "$1" "handler-$1-$BATS_TEST_NUMBER" --directory /var/lib/drawbridge-handlers --name "$@"
}

# signal_handler SIGNAL NAME
signal_handler() { node sh -c "kill -$1 \$(cat /run/handler-$2.pid)"; }

# kill_handler NAME, which may be a glob.
kill_handler() { node sh -c "for file in /run/handler-$1.pid; do kill -KILL \$(cat \$file); rm \$file; done"; }

remove_discovery() {
  kill_handler '*' 2>/dev/null
  kubectl delete brokertemplates,discoveryconfigurations --all
  eventually is_silent of dev device_names
}

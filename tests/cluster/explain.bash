# shellcheck shell=bash
# What the tests of `drawbridge why` and `drawbridge claims` share.

KUBECONFIG_OF_USER=/run/lab/pki/admin.kubeconfig

why() { host drawbridge why --kubeconfig "$KUBECONFIG_OF_USER" "$@"; }
claims() { host drawbridge claims --kubeconfig "$KUBECONFIG_OF_USER" "$@"; }

causes() { why "$@" -o json | jq -r '[.findings[].cause] | join(" ")'; }

# is_explained POD CAUSES [PATTERN]: waits until those are all its causes, and the text matches.
is_explained() {
  eventually prints "^$2$" causes "$1"
  eventually prints "${3:-Fix: }" why "$1"
}

# is_refused POD: by the scheduler.
is_refused() { kubectl wait --for=condition=PodScheduled=False --timeout="${WAIT_SECONDS}s" "${@/#/pod/}"; }

# link_pod NAME ATTRIBUTE=VALUE [PARAMETERS_JSON]: a pod with a claim of the same name.
link_pod() {
  claim "$@" | create
  pod "$1" "$1" | create
}

# template_pod NAME TEMPLATE
template_pod() { pod "$1" c | create ".spec.resourceClaims = [{name: \"c\", resourceClaimTemplateName: \"$2\"}]"; }

remove_link_pod() { kubectl delete "pod/$1" "resourceclaim/$1"; }

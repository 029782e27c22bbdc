#!/usr/bin/env bats
# The chart's defaults, by Helm 3, on a cluster with GKE's rule for priority classes and a node whose /etc is read-only.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/../cluster/lab.bash"

setup_file() {
  export DRAWBRIDGE_LAB=test-install-$$
  lab up --no-build --no-install
  lab link lab0 0
  host tee /run/lab/admission.yaml <<END
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}]
END
  kill_service apiserver --admission-control-config-file=/run/lab/admission.yaml
  eventually kubectl get --raw /readyz
  node sh -ec 'mkdir /run/etc; cp -a /etc/passwd /etc/group /etc/hosts /etc/alternatives /run/etc; mount --bind /run/etc /etc; mount -o remount,bind,ro /etc'
}

teardown_file() { lab down; }

setup() { :; }
teardown() { [[ -n ${BATS_TEST_COMPLETED:-} ]] || kubectl get events --all-namespaces; }

helm3() { host "$DRAWBRIDGE_CACHE/conda/helm-3/bin/helm" --namespace drawbridge "$@"; }

@test "the chart installs, serves a pod, is upgraded after a refused uninstall, and goes" {
  refute node mkdir /etc/cdi
  eventually prints 'insufficient quota' eval "pod p | jq '.spec.priorityClassName = \"system-node-critical\"' | try"
  kubectl apply -f deploy/helm/namespace.yaml
  helm3 install drawbridge deploy/helm/drawbridge --wait
  claim c ifName=lab0 "$FAST0" | create
  pod p c | create
  is_running p
  reaches_peer p

  eventually webhook_is_heard
  prints 'these claims: default/c' helm3 uninstall drawbridge
  helm3 upgrade drawbridge deploy/helm/drawbridge --set config.net.claimLimits.maxMtu=4000 --wait
  reaches_peer p
  remove_workloads
  helm3 uninstall drawbridge
  eventually is_silent kubectl -n drawbridge get pods,resourceslices,resourcequotas -o name
  prints '^configmap/kube-root-ca.crt$' kubectl -n drawbridge get configmaps -o name
}

# For `promtool test rules`: each alert fires for a lasting fault, and stays silent for a short one and for none.
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'drawbridge_host_helper_down{node="down"}', values: 1x10}
      - {series: 'drawbridge_host_helper_down{node="restarted"}', values: 0x6 1x3}
      - {series: 'drawbridge_host_helper_down{node="sound"}', values: 0x10}
      - {series: 'drawbridge_helper_connected{instance="192.0.2.1:9478"}', values: 0x10}
      - {series: 'drawbridge_helper_connected{node="restarted"}', values: 1x6 0x3}
      - {series: 'drawbridge_helper_connected{node="sound"}', values: 1x10}
    alert_rule_test:
      - alertname: DrawbridgeHostHelperDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, node: down}
            exp_annotations:
              summary: down cannot reach its host helper.
              description: "No pod there can borrow or return a device of the host. On the host, see `systemctl status drawbridge-host-helper`."
      - alertname: DrawbridgeHelperDisconnected
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "192.0.2.1:9478"}
            exp_annotations:
              summary: The agent on 192.0.2.1:9478 cannot reach its helper.
              description: "No pod with a claim can start there. See the log of the container `helper` in Drawbridge's pod."
  - interval: 1m
    input_series:
      - {series: 'drawbridge_address_pool_size{node="a", pool="full"}', values: 10x20}
      - {series: 'drawbridge_address_pool_used{node="a", pool="full"}', values: 9x20}
      - {series: 'drawbridge_address_pool_size{node="b", pool="full"}', values: 10x20}
      - {series: 'drawbridge_address_pool_used{node="b", pool="full"}', values: 9x20}
      - {series: 'drawbridge_address_pool_size{node="a", pool="roomy"}', values: 10x20}
      - {series: 'drawbridge_address_pool_used{node="a", pool="roomy"}', values: 8x20}
      - {series: 'drawbridge_waiting_claims{pod="a", claim_namespace="stuck", reason="not-allocated"}', values: 2x40}
      - {series: 'drawbridge_waiting_claims{pod="b", claim_namespace="stuck", reason="not-allocated"}', values: 2x40}
      - {series: 'drawbridge_waiting_claims{pod="a", claim_namespace="busy", reason="not-allocated"}', values: 1x19 0 1x19}
      - {series: 'drawbridge_waiting_claims{pod="a", claim_namespace="idle", reason="not-allocated"}', values: 0x40}
    alert_rule_test:
      - {alertname: DrawbridgeAddressPoolNearlyFull, eval_time: 14m, exp_alerts: []}
      - alertname: DrawbridgeAddressPoolNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, pool: full}
            exp_annotations:
              summary: The address pool full is 90% full.
              description: "Widen it in net.addressPools. `drawbridge claims -A` lists who has its addresses."
      - alertname: DrawbridgeClaimsWaiting
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, claim_namespace: stuck, reason: not-allocated}
            exp_annotations:
              summary: Pods in stuck wait for claims that are not-allocated.
              description: "Run `drawbridge why -n stuck POD` on a Pending pod."

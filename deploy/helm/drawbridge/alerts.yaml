# Prometheus' alerting rules for Drawbridge; see docs/monitoring.md.
groups:
  - name: drawbridge
    rules:
      - alert: DrawbridgeHostHelperDown
        expr: drawbridge_host_helper_down == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.node $labels.instance }} cannot reach its host helper."
          description: "No pod there can borrow or return a device of the host. On the host, see `systemctl status drawbridge-host-helper`."
      - alert: DrawbridgeHelperDisconnected
        expr: drawbridge_helper_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent on {{ or $labels.node $labels.instance }} cannot reach its helper."
          description: "No pod with a claim can start there. See the log of the container `helper` in Drawbridge's pod."
      - alert: DrawbridgeAddressPoolNearlyFull
        # Each node that has a pool reports its use by the whole cluster.
        expr: max by (pool) (drawbridge_address_pool_used / drawbridge_address_pool_size) >= 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The address pool {{ $labels.pool }} is {{ $value | humanizePercentage }} full."
          description: "Widen it in net.addressPools. `drawbridge claims -A` lists who has its addresses."
      - alert: DrawbridgeClaimsWaiting
        # Each replica of the controller reports the whole cluster.
        expr: max by (claim_namespace, reason) (drawbridge_waiting_claims) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Pods in {{ $labels.claim_namespace }} wait for claims that are {{ $labels.reason }}."
          description: "Run `drawbridge why -n {{ $labels.claim_namespace }} POD` on a Pending pod."

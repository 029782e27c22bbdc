# Turns the measurements into the ratios of out/bench.json. One that lacks a part is null.
def over($a; $b): if $a == null or $b == null then null else $a / $b * 1000 | round / 1000 end;
def less_floor($a): if $a == null then null else $a - .drawbridge.floor.ms end;
{
  tcp_vs_host: over(.tcp.pod; .tcp.host),
  tcp_vs_slirp: over(.tcp.pod; .tcp.slirp1500),
  tcp_vs_slirp_65520: over(.tcp.pod; .tcp.slirp65520),
  attach_vs_floor: over(.drawbridge.attach.ms; .drawbridge.floor.ms),
  lent_attach_vs_floor: over(.drawbridge["attach-lent"].ms; .drawbridge.floor.ms),
  attach_overhead_vs_dranet: over(less_floor(.drawbridge.attach.ms); less_floor(.dranet.attach.ms)),
  probe_wait_ms: over(.drawbridge.attach.probe_wait_ms; 1),
  full_pool_vs_empty: over(.pool.full.prepare_ms; .pool.empty.prepare_ms),
  publish_vs_dranet: over(.drawbridge.burst.ms; .dranet.burst.ms),
  memory_vs_dranet: over(.drawbridge["64"].pss_mib; .dranet["64"].pss_mib),
  all_families_memory_vs_dranet: over(.drawbridge["64-all-families"].pss_mib; .dranet["64"].pss_mib),
  startup_vs_dranet: over(.drawbridge["64"].ms; .dranet["64"].ms),
  scale_10x: over(.drawbridge["1280"].ms; .drawbridge["128"].ms),
  idle_api_writes: .idle.writes,
  host_churn_cpu_percent: over([.host | .churn_cpu_percent, .multipath_churn_cpu_percent, .large_table_churn_cpu_percent] | max; 1),
  host_routes_peak_mib: over(.host.peak_mib_with_100000_routes; 1),
  node_death_seconds: over(.node_death.seconds; 1),
  rdma_latency_vs_host: over(.rdma.pod_us; .rdma.host_us),
  measured: .
}

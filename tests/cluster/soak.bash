# shellcheck shell=bash
# Rounds of pods over all four families. Each container writes down which device it
# found, and from when until when it had it.

LEDGER=/run/ledger
# For each family: how many pods a round has, its class, and a script that prints which device the container has.
# shellcheck disable=SC2016  # The container's shell expands them.
declare -gA FAMILIES=(
  [link]='6 net.drawbridge.dra ip address show fast0 up | grep -q "inet 198.18." && cat /sys/class/net/fast0/address'
  [child]='8 net.drawbridge.dra ip -o -4 address show fast0 up | grep -o "198.18.2.[0-9]*/"'
  [cpu]='2 cpu.drawbridge.dra grep -q "^Cpus_allowed_list:.$DRAWBRIDGE_CPUS$" /proc/self/status && echo "cpu$DRAWBRIDGE_CPUS"'
  [gpu]='2 gpu.drawbridge.dra [ -c /dev/dri/renderD128 ] && echo gpu'
  [dev]='2 soaked [ -c /dev/fuse ] && [ -n "$SOAKED" ] && echo dev'
)
PODS_IN_A_ROUND=20

# The pods of a round contend for one CPU.
add_templates() {
  local family class cpu
  cpu=$(of cpu slices '[.[].spec.devices[].attributes["cpu.drawbridge.dra/cpuID"].int] | max')
  for family in "${!FAMILIES[@]}"; do
    read -r _ class _ <<<"${FAMILIES[$family]}"
    cpu_claim "$family" "{\"deviceClassName\": \"$class\"}" | jq --arg family "$family" --arg driver "$DRIVER" --arg cpu "$cpu" '
      {link: "labs", child: "share"}[$family] as $prefix | if $prefix then .spec.devices |= (
        .requests[0].exactly.selectors = [{cel: {expression: "device.attributes[\"\($driver)\"].ifName.startsWith(\"\($prefix)\")"}}] |
        .config = [{opaque: {driver: $driver, parameters: {interface: {name: "fast0"}}}}])
      elif $family == "cpu" then .spec.devices.requests[0].exactly.selectors =
        [{cel: {expression: "device.attributes[\"cpu.drawbridge.dra\"].cpuID == \($cpu)"}}] else . end' | template
  done
}

# round_of_pods: as JSON.
round_of_pods() {
  local family count probe
  for family in "${!FAMILIES[@]}"; do
    read -r count _ probe <<<"${FAMILIES[$family]}"
    # shellcheck disable=SC2016
    pod "$family" c | jq --arg family "$family" --argjson count "$count" --arg ledger "$LEDGER" --arg script \
      'now() { cut -d" " -f1 /proc/uptime; }; from=$(now); device=$('"$probe"'); sleep 0.3
      echo "${device:-MISSING} $from $(now) $HOSTNAME" >>/ledger/uses' '
      .metadata = {generateName: "\($family)-"} | .spec |= (.restartPolicy = "OnFailure" | .automountServiceAccountToken = false |
        .resourceClaims = [{name: "c", resourceClaimTemplateName: $family}] | .volumes = [{name: "ledger", hostPath: {path: $ledger}}] |
        .containers[0] |= (.command[2] = $script | .volumeMounts = [{name: "ledger", mountPath: "/ledger"}] |
          if $family == "cpu" then .resources.requests.cpu = 1 else . end)) | range($count) as $_ | .'
  done
}

have_all_succeeded() { [[ $(kubectl get pods --field-selector status.phase=Succeeded -o name | wc -l) == "$PODS_IN_A_ROUND" ]]; }

# check_uses PODS: the ledger on standard input, which must have at least so many pods.
check_uses() {
  sort -k1,1 -k2,2n | awk -v pods="$1" '
    $1 == "MISSING" {print $4, "ran without its device"; failed = 1}
    $1 == device && $2 < until {print $4, "and", holder, "had", $1, "at once"; failed = 1}
    {device = $1; until = $3; holder = $4}
    END {exit failed || NR < pods}'
}

# resources_of PROGRAM: its descriptors, its threads, its own memory in KiB, and its process.
resources_of() {
  # shellcheck disable=SC2016
  host sh -c 'cd "/proc/$(pgrep --full "^drawbridge-$0 --")"; echo $(ls fd | wc -l) $(ls task | wc -l) $(awk "/^RssAnon/ {print \$2}" status) "$PWD"' "$1"
}

# is_flat PROGRAM DESCRIPTORS THREADS KIB PROCESS: pools of connections and threads come and go, and a leak does not.
is_flat() {
  local now
  read -r -a now < <(resources_of "$1")
  echo "$1: descriptors $2 to ${now[0]}, threads $3 to ${now[1]}, KiB $4 to ${now[2]}"
  [[ ${now[3]} == "$5" ]] && ((now[0] <= $2 + 8 && now[1] <= $3 + 8 && now[2] <= $4 * 5 / 4 + 2048))
}

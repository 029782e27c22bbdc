# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# What a running node gets: Drawbridge's image and commands, CDI specs, and containerd's validator.

wait_for_containerd() {
  local deadline=$((SECONDS + 300))
  until in_node ctr --connect-timeout 5s version </dev/null >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "containerd in the node does not answer; see 'make logs'"
    sleep 1
  done
}

# load_image FILE PATTERN: for the snapshotter that the kubelet's containers use. With no
# registry to fetch them from again, the kubelet must not collect the images whose names match. Without --local, containerd 2
# unpacks only for its default snapshotter.
load_image() {
  # shellcheck disable=SC2016
  send_to_node "$1" bash -ec 'snapshotter=$(containerd config dump | sed -n "s/^ *snapshotter = .\([a-z0-9-]\+\).$/\1/p" | head -n 1)
    ctr -n k8s.io images import --local --snapshotter "${snapshotter:-overlayfs}" -
    for name in $(ctr -n k8s.io images list -q | grep "$0"); do
      ctr -n k8s.io images label "$name" io.cri-containerd.pinned=pinned
    done' "$2" >/dev/null
}

# Two entries for one device would make both unusable, so a spec that the user has put into the node stays alone.
copy_cdi_specs() {
  local lines
  lines=$(jq -r '.specs[] | "\(.kind | gsub("\\s"; "")) \(tojson)"' <<<"$cdi")
  # shellcheck disable=SC2016
  feed_node "$(wc -c <<<"$lines")" bash -ec 'mkdir -p /etc/cdi; cd /etc/cdi; count=0
    while read -r kind spec && [[ $kind ]]; do
      own=$(grep -lsE "kind.?: *[^A-Za-z0-9]?$kind([^A-Za-z0-9_.-]|$)" ./* /run/cdi/* | grep -v "/drawbridge[-.]" || true)
      if [[ $own ]]; then echo "==> the node keeps its own CDI spec, $own" >&2 && continue; fi
      echo "$spec" >new && mv new "drawbridge-host-$((++count)).json"
    done
    while [[ -e drawbridge-host-$((++count)).json ]]; do rm "drawbridge-host-$count.json"; done' <<<"$lines"
}

# From containerd 2.2, a pod can require the helper. Pods outlive containerd's restart.
# It reads conf.d only if config.toml says so, which kind's does not. A setting of the user's own stays.
switch_validator_on() {
  # shellcheck disable=SC2016
  in_node bash -ec 'file=/etc/containerd/config.toml
    state() { containerd --config "$1" config dump 2>/dev/null | sed -n "/default_validator\]/,/^ *\[/s/^ *enable = //p" | head -n 1; }
    if [[ $(state "$file") != false ]] || grep -q default_validator "$file"; then exit; fi
    { cat "$file" && printf "\n%s\n%s\n" "[plugins.\"io.containerd.nri.v1.nri\".default_validator]" "enable = true"; } >"$file.new"
    if [[ $(state "$file.new") == true ]]; then mv "$file.new" "$file" && systemctl restart containerd; else rm "$file.new"; fi' </dev/null
}

# fill_node IMAGE TARBALL
fill_node() {
  wait_for_containerd
  switch_validator_on
  wait_for_containerd
  say "loading the image into the node"
  load_image "$1" ^localhost/drawbridge:
  # libibverbs warns if its folder is missing.
  send_to_node "$2" sh -ec 'rm -rf /opt/drawbridge; mkdir -p /opt/drawbridge /etc/libibverbs.d; tar -xz --strip-components=1 -C /opt/drawbridge'
  copy_cdi_specs
  if [[ -S /run/drawbridge/host-helper.sock ]] && ! in_node test -S /run/drawbridge/host-helper.sock </dev/null 2>/dev/null; then
    die "the node does not see the host helper's socket, since your engine started before it existed; restart the engine, and run 'make down up'"
  fi
}

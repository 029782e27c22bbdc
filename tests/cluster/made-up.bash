# shellcheck shell=bash
# Devices that the lab's machine need not have.

# add_made_up_nodes NAME...: the node gets /dev/zero under each of these names in /dev, until
# remove_made_up_nodes. Drawbridge sees them once its pod has been replaced.
add_made_up_nodes() {
  # shellcheck disable=SC2016
  node sh -ec 'mkdir -p /run/made-up/dev
    mount -t tmpfs -o mode=755 tmpfs /run/made-up/dev
    for path in /dev/*; do
      case " $* " in *" ${path#/dev/}"[/\ ]*) continue ;; esac
      copy=/run/made-up$path
      if [ -L "$path" ]; then cp -P "$path" "$copy"; continue; elif [ -d "$path" ]; then mkdir "$copy"; else touch "$copy"; fi
      mount --rbind "$path" "$copy"
    done
    for name; do install -D /dev/null "/run/made-up/dev/$name"; mount --bind /dev/zero "/run/made-up/dev/$name"; done
    mount --rbind /run/made-up/dev /dev' sh "$@"
}

remove_made_up_nodes() { node umount --lazy /dev; }

# A render node, with a sysfs in the helper's container that tells of it; and /dev/fuse, for discovery.
add_made_up_devices() {
  add_made_up_nodes dri/renderD128 fuse
  node sh -ec 'umount /dev/fuse; mount --bind /dev/full /dev/fuse; mkdir -p /run/made-up/pci/0000:99:00.0/drm/renderD128'
  kubectl -n drawbridge patch daemonset drawbridge -p '{"spec": {"template": {"spec": {
    "volumes": [{"name": "gpu", "hostPath": {"path": "/run/made-up/pci"}}],
    "containers": [{"name": "helper", "volumeMounts": [{"name": "gpu", "mountPath": "/sys/bus/pci/devices"}]}]}}}}'
}

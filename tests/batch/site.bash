# shellcheck shell=bash disable=SC2016  # The hosts' shells expand what is in single quotes.
# Two hosts of a Slurm cluster, whose users have their homes on NFS.

# shellcheck source=tests/usernetes/hosts.bash
source "$BATS_TEST_DIRNAME/../usernetes/hosts.bash"

TRANSCRIPT=$ROOT/out/test-results/batch-transcript.txt

prepare_site() {
  start_root "$BATS_FILE_TMPDIR/own"
  write_image "$BATS_FILE_TMPDIR/own-image.tar" "$BATS_FILE_TMPDIR/own" '["true"]' localhost/own:1
  chmod a+r "$BATS_FILE_TMPDIR/own-image.tar"
  fill_shared_folder examples tests/batch/{*.sh,prepare-site} tests/lib/slurm-host "$BATS_FILE_TMPDIR/own-image.tar"
  for host in 1 2; do as_root_on "$host" /shared/prepare-site "$host"; done
  eventually prints '^idle$' as_root_on 1 sinfo --noheader --format %T
}

# as USER SCRIPT: at home, on the first host, which is also the login host.
as() {
  DRAWBRIDGE_VM_USER=$1 transcribed "$1\$ $2" as_root_on 1 bash -ec "export PATH=/shared/dist:\$PATH CONTAINER_ENGINE=podman $FASTER_GO; $2"
}

# submit USER SBATCH_OPTIONS RUN_ARGUMENTS: prints the job's id.
submit() { as "$1" "sbatch --parsable $2 --wrap 'srun --ntasks-per-node=1 drawbridge-usernetes -C usernetes run $3'"; }

state_of() { as_root_on 1 scontrol show job "$1" | grep -oP '(JobState|ExitCode)=\K\S+' | xargs; }

# await USER JOB FILE: until the job has written that file. Fails if it ends first.
await() {
  wait_until 600 "$3" as_root_on 1 sh -c 'test -e "$0" || test -z "$(squeue --noheader --jobs "$1")"' "/home/$1/$3" "$2"
  as_root_on 1 test -e "/home/$1/$3" || { as "$1" "cat slurm-$2.out" && false; }
}

# output_of USER JOB: once its epilogs are over.
output_of() {
  wait_until 600 "the end of job $2" is_silent as_root_on 1 squeue --noheader --jobs "$2"
  as "$1" "cat slurm-$2.out"
}

# offers USER NAME FAMILY: each node's devices, as hold.sh has found them; a CPU by its number.
offers() {
  as_root_on 1 cat "/home/$1/$2.slices" |
    jq -r --arg driver "$3.drawbridge.dra" '[.items[].spec | select(.driver == $driver) | [.devices[]? | .attributes["\($driver)/cpuID"].int // .name] | join("+")] | join(" ")'
}

# All that a job could leave on a host or in a home.
leftovers() {
  local host
  for host in 1 2; do
    as_root_on "$host" bash -c 'shopt -s nullglob
      ps -o uid=,args= -U alice,bob; ps -eo uid=,args= | awk "\$1 >= 100000"
      printf "%s\n" /var/tmp/drawbridge* /run/drawbridge{-jobs,/jobs}/* /sys/fs/cgroup/{drawbridge*,system.slice/slurmstepd.scope/job_*} \
        /dev/shm/libpod* /home/*/usernetes/.drawbridge-cache-*/{run-*,*.partial} /home/*/.local/share/{containers,docker}* | grep .
      for file in /home/*/usernetes/{kubeconfig,join-command,GNUmakefile,.drawbridge}; do echo "$file"; done
      find /tmp -mindepth 1 -maxdepth 1 -uid +999
      grep drawbridge-jobs /proc/mounts
      drawbridge leases | grep -v "^No leases"
      ip -brief link | grep ^dbr
      ip link show vf0 up | grep -q vf0 || echo "vf0 is away"'
  done
  as_root_on 1 sinfo --noheader --format %T | grep -vx idle || true
}

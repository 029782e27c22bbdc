#!/usr/bin/env bats
# The package's prolog and epilog under Debian's Slurm, on a host where nobody has a user@.service.
# Flux has no package, so its hooks are called here with its variables.

# shellcheck disable=SC2016  # The host's shells expand what is in single quotes.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"

host() { tools/vm run "$@"; }

# as USER SCRIPT
as() { DRAWBRIDGE_VM_USER=$1 host bash -ec "$2" </dev/null; }

setup_file() {
  tools/dist --to "$BATS_FILE_TMPDIR/dist"
  tar --create -C "$ROOT/tests/lib" slurm-host -C "$ROOT/out/tests/slurm" borrower -C "$BATS_FILE_TMPDIR" dist/"$(basename "$BATS_FILE_TMPDIR"/dist/*.deb)" |
    host tar --extract --no-same-owner -C /srv
  host bash -ec '/srv/slurm-host 1 1 /srv/dist/*.deb
    for link in lab0 lab1; do ip link add $link up type veth peer name far-$link; done
    echo "rules: [{users: [alice, bob], devices: [{name: lab*}], trusted: true, requireJob: true}]" >/etc/drawbridge/policy.d/jobs.yaml
    printf "#!/bin/sh\nLD_LIBRARY_PATH=/usr/lib/drawbridge exec unshare -Urn /srv/borrower \"\$@\"\n" | install /dev/stdin /usr/local/bin/borrow
    printf "#!/bin/sh\nXDG_RUNTIME_DIR=/run/drawbridge-jobs/\$SLURM_JOB_ID exec systemd-run --user --quiet \"\$@\"\n" |
      install /dev/stdin /usr/local/bin/as-service'
  eventually prints '^idle$' host sinfo --noheader --format %T
}

teardown() {
  [[ -z ${BATS_TEST_COMPLETED:-} ]] || return 0
  host sh -c 'tail /home/*/slurm-*.out; journalctl --no-pager --lines 40' || true
  host scancel --partition all || true
}

# submit USER SCRIPT: a job with one CPU and one GPU. Prints its id.
submit() { as "$1" "sbatch --parsable --gres gpu:1 --wrap 'until test -S /run/drawbridge-jobs/\$SLURM_JOB_ID/bus; do sleep 1; done; $2'"; }

has_ended() { is_silent host squeue --noheader --jobs "$1"; }

leases() { host drawbridge leases -o json | jq -r "[$1[] | \"\(.name) \(.user) \(.job)\"] | join(\",\")"; }

nothing_is_left() {
  is_silent host bash -c 'shopt -s nullglob; ps -o args= -U alice,bob; grep drawbridge-jobs /proc/mounts
    echo /run/drawbridge{-jobs,/jobs}/* /sys/fs/cgroup/{drawbridge*,system.slice/*slurmstepd.scope/job_*}; ip link show lab0 >/dev/null; ip link show lab1 >/dev/null'
}

@test "a job gets a delegated cgroup within its limits, a runtime folder and memlock" {
  as alice 'test ! -e /run/user/1000; test "$(ulimit -H -l)" = 8192'
  host install /dev/stdin /srv/look <<'END'
#!/bin/bash
own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
echo "$own: $(<"$own/cgroup.controllers"); memlock $(ulimit -l); $(nproc) CPU; score $(</proc/$PPID/oom_score_adj)"
for gpu in /dev/dri/renderD*; do if : 2>/dev/null <>"$gpu"; then echo opened; fi; done 2>/dev/null
mkdir "$own/mine" && echo delegated
job=${own%/drawbridge/*}
for file in {"$job","$job/drawbridge"}/{cpuset.cpus,memory.max} "$job/cgroup.procs"; do if [[ -w $file ]]; then echo "$file is open"; fi; done
stat -c '%U %a' "$XDG_RUNTIME_DIR"
END
  job=$(submit alice 'as-service --wait --pipe --property Delegate=yes /srv/look')
  eventually has_ended "$job"
  prints "^[^ ]*slurmstepd.scope/job_$job/drawbridge/[^ ]*: cpuset cpu io memory pids; memlock unlimited; 1 CPU; score 0.opened.delegated.alice 700$" as alice "cat slurm-$job.out"
  eventually nothing_is_left
  prints "skipped +cpuset +here, each batch job gets a cgroup from the scheduler's prolog" as alice 'drawbridge doctor'
}

@test "a rule that requires a job lends to jobs, and each epilog ends its own job's leases and services" {
  prints "the host's policy lends that device only within a batch job" as alice 'borrow lab0 true'
  first=$(submit alice 'as-service --property "ExecStopPost=touch /home/alice/stopped" borrow lab0 sleep inf; sleep inf')
  second=$(submit alice 'as-service --property KillSignal=SIGCONT --property TimeoutStopSec=2 borrow lab1 sleep inf; sleep inf')
  eventually prints "^lab0 alice $first,lab1 alice $second$" leases .leases
  prints 'only within a batch job' as bob 'borrow lab0 true'
  as alice "scancel $first"
  eventually has_ended "$first"
  host sh -ec 'ip link show lab0; test -e /home/alice/stopped'
  [[ $(leases .leases) == "lab1 alice $second" && $(leases .ended) == "lab0 alice $first" ]]

  next=$(submit bob 'borrow lab0 ip link show net1')
  eventually has_ended "$next"
  prints net1 as bob "cat slurm-$next.out"
  as alice "scancel $second"
  eventually has_ended "$second"
  eventually nothing_is_left
  prints '^idle$' host sinfo --noheader --format %T
}

@test "Flux's hooks do the same, in a cgroup of their own" {
  flux_hook() { host env -i FLUX_JOB_ID=ƒD2e73NP FLUX_JOB_USERID=1001 "/usr/share/drawbridge/flux/$1"; }
  for _ in 1 2; do flux_hook prolog; done
  eventually as bob 'SLURM_JOB_ID=fD2e73NP as-service borrow lab0 sleep inf'
  eventually prints '^lab0 bob fD2e73NP$' leases .leases
  prints '^0::/drawbridge-job-fD2e73NP/drawbridge/init.scope$' host sh -c 'cat /proc/$(pgrep -xU bob systemd)/cgroup'
  for _ in 1 2; do flux_hook epilog; done
  eventually nothing_is_left
}

@test "a start that fails leaves nothing, and a user's broken units fail no hook" {
  prints 'cgroup.subtree_control' host drawbridge job start --job 1x --user alice --cgroup /system.slice/slurmd.service
  nothing_is_left
  as alice 'mkdir -p .config/systemd/user; ln -s /dev/null .config/systemd/user/basic.target'
  prints '^ran$' as alice 'srun echo ran; rm -r .config/systemd'
  eventually prints '^idle$' host sinfo --noheader --format %T
  eventually nothing_is_left
}

@test "a user's units do not run before the job has its limits, and what they leave drains no host" {
  host sh -ec 'cd /usr/share/drawbridge/slurm; cp prolog /srv/prolog; echo "sleep 8" >>prolog'
  as alice 'mkdir -p .config/systemd/user/basic.target.wants; cd .config/systemd/user; ln -s ../early.service basic.target.wants
    printf "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=sh -c \"nproc >%%h/early\"\n" >early.service'
  job=$(submit alice 'cd /sys/fs/cgroup/system.slice/*slurmstepd.scope/job_$SLURM_JOB_ID/drawbridge; until test -d init.scope; do sleep 1; done; mkdir $(printf %04090d 0) && touch ~/made; sleep inf')
  eventually prints '^1$' as alice 'test -e made; cat early'
  host sh -ec "mv /srv/prolog /usr/share/drawbridge/slurm; mount -t tmpfs over /run/drawbridge-jobs/$job"
  as alice "rm -r .config/systemd; scancel $job"
  eventually has_ended "$job"
  prints '^idle$' host sinfo --noheader --format %T
  nothing_is_left
}

@test "with RunInJob too, the manager is in the job's cgroup" {
  host sh -ec 'sed -i s/=Contain/=RunInJob/ /etc/slurm/slurm.conf; systemctl restart slurmctld slurmd'
  eventually prints '^idle$' host sinfo --noheader --format %T
  job=$(submit alice 'as-service --wait --pipe sh -c "cat /proc/self/cgroup; nproc"')
  eventually has_ended "$job"
  prints "slurmstepd.scope/job_$job/drawbridge/.*service.1$" as alice "cat slurm-$job.out"
  eventually nothing_is_left
  host sh -ec 'sed -i s/=RunInJob/=Contain/ /etc/slurm/slurm.conf; systemctl restart slurmctld slurmd'
}

@test "a link that does not come home drains the host" {
  host sed -i 's/job end /&--timeout 5 /' /usr/share/drawbridge/slurm/epilog
  job=$(submit alice 'borrow lab0 sleep inf')
  eventually prints "^lab0 alice $job$" leases .leases
  host sh -ec 'ip link add taken type bridge; ip link property add dev taken altname lab0'
  as alice "scancel $job"
  eventually prints '^drained Epilog error' host sinfo --noheader --format '%T %E'
  prints "not all that job $job has borrowed is home: lab0" host journalctl --identifier drawbridge-epilog
  host ip link delete taken
  eventually host drawbridge job end --job "$job"
  nothing_is_left
}

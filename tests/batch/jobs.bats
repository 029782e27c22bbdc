#!/usr/bin/env bats
# `drawbridge-usernetes run` under Debian's Slurm, with the package's hooks, rootless Podman and homes on NFS.
# Flux has no package, so its variables are played.

# shellcheck disable=SC2016  # The hosts' shells expand what is in single quotes.

# shellcheck source=tests/batch/site.bash
source "$BATS_TEST_DIRNAME/site.bash"

setup_file() { prepare_site; }

teardown() {
  [[ -z ${BATS_TEST_COMPLETED:-} ]] || return 0
  as_root_on 1 sh -c 'tail -n 40 /home/*/slurm-*.out; scancel --partition all' || true
  wait_until 60 "the jobs' end" is_silent as_root_on 1 squeue --noheader || true
}

nothing_is_left() { wait_until 30 "an idle site" is_silent leftovers; }

@test "the example's job ends with an MPI all-reduce between pods on two hosts" {
  packets() { as_root_on 2 cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts; }
  before=$(packets)
  as alice 'drawbridge-usernetes -C usernetes image'
  # Linux 7.3 gives a rootless node no bridge netfilter, so a pod reaches only the DNS servers of other nodes.
  as alice 'mv examples/batch/allreduce.sh examples/batch/as-shipped.sh; cp away-from-dns.sh examples/batch/allreduce.sh'
  started=$SECONDS
  job=$(as alice 'sbatch --parsable examples/batch/job.sbatch')
  wait_until 600 "the cluster" prints 'the cluster is ready|error: ' as_root_on 1 cat "/home/alice/slurm-$job.out"
  echo "# from sbatch to a ready cluster: $((SECONDS - started)) s of real time" >&3
  output=$(output_of alice "$job")
  grep 'the cluster is ready' <<<"$output" | sed 's/^/# by the slow clocks of the VMs: /' >&3
  [[ $(grep -c 'of 4: the sum is 10, as it should be' <<<"$output") == 4 && $(state_of "$job") == 'COMPLETED 0:0' ]]
  [[ $output =~ mpi-worker[^\ ]*\ +u7s-host1-$job && $output =~ mpi-worker[^\ ]*\ +u7s-host2-$job ]]
  (($(packets) - before > 1024))
  prints "\"$job\"" as_root_on 2 sh -c 'drawbridge leases -o json | jq ".ended[] | select(.tunnel).job"'
  nothing_is_left
}

@test "a second user's job gets the same devices, and only its own CPU and GPU; its status is the script's" {
  job=$(submit bob '--nodes 2 --cpus-per-task 1 --gres gpu:1' '--set config.gpu.shares=1 -- ./hold.sh b 3')
  await bob "$job" b.slices
  [[ $(offers bob b cpu) == '0 0' && $(offers bob b gpu) =~ ^pci[^+]*\ pci[^+]*$ && $(offers bob b net) == 'pci-0000-81-10-0+rxe0 pci-0000-81-10-0+rxe0' ]]
  for host in 1 2; do
    prints "bob .* vf0 +lent .* $job " as_root_on "$host" drawbridge leases --job "$job"
    prints "^0::/system.slice/[^/]*slurmstepd.scope/job_$job/" as_root_on "$host" sh -c 'cat /proc/$(pgrep -x kubelet)/cgroup'
    prints 'Max locked memory +unlimited' as_root_on "$host" sh -c 'cat /proc/$(pgrep -x kubelet)/limits'
  done
  as bob 'touch b.go'
  prints 'the script has ended with status 3' output_of bob "$job"
  [[ $(state_of "$job") == 'FAILED 3:0' ]]
  nothing_is_left
}

@test "two jobs share a host and a checkout, and cancelling one leaves nothing of it and all of the other" {
  first=$(submit alice '--nodelist host2 --gres gpu:1' '-- ./hold.sh c 0')
  second=$(submit alice '--nodelist host2 --gres gpu:1' '-- env WITHOUT_NIC=1 ./hold.sh d 0')
  await alice "$first" c.slices
  await alice "$second" d.slices
  [[ "$(offers alice c cpu) $(offers alice d cpu)" =~ ^(0\ 1|1\ 0)$ && $(offers alice c gpu) != "$(offers alice d gpu)" ]]
  prints "vf0 +lent .* $first " as_root_on 2 drawbridge leases
  as alice "scancel $first"
  output_of alice "$first"
  as_root_on 2 ip link show vf0
  prints "^1 1 /run/drawbridge-jobs/$second$" as_root_on 2 sh -c 'echo $(pgrep -cx kubelet) $(ls /var/tmp | grep -c ^drawbridge) /run/drawbridge-jobs/*'
  prints "tunnel" as_root_on 2 drawbridge leases --job "$second"
  prints '^ok$' lab kubectl --kubeconfig /dev/stdin --insecure-skip-tls-verify get --raw /healthz \
    < <(as_root_on 1 sed 's/127.0.0.1/192.0.2.3/; /certificate-authority/d' /home/alice/d.kubeconfig)

  # The other one meets its time limit.
  as_root_on 1 scontrol update "job=$second" TimeLimit=0:01
  prints 'DUE TO TIME LIMIT' output_of alice "$second"
  nothing_is_left
}

@test "a host that fails to start is named with its cause, and so is one whose task is killed" {
  as_root_on 2 chmod 755 /var/tmp
  job=$(submit alice '--nodes 2' '-- touch ran')
  output=$(output_of alice "$job")
  as_root_on 2 chmod 1777 /var/tmp
  [[ $output == *'error: host2: preparing the engine: cannot write in /var/tmp; name another folder with --storage'* && $(state_of "$job") == 'FAILED 1:0' ]]
  prints 'error: host2: preparing the engine: /home/alice is on nfs, which cannot hold a node' \
    output_of alice "$(submit alice '--nodes 2' '--storage . -- touch ran')"
  prints 'rootless Docker works only in user@.service' output_of alice "$(submit alice '--export ALL,CONTAINER_ENGINE=docker' '-- touch ran')"

  job=$(submit alice '--nodes 2 --exclusive' '-- touch ran')
  eventually prints 'starting the nodes' as_root_on 1 cat "/home/alice/slurm-$job.out"
  eventually as_root_on 2 pgrep -x conmon
  as_root_on 2 sh -c 'kill -KILL $(pgrep -U alice -f "^[^ ]*drawbridge coordinate")'
  prints 'error: host2: its task was killed' output_of alice "$job"
  as alice 'test ! -e ran'
  nothing_is_left
}

@test "without the prolog, a Slurm job is told what to ask for" {
  as_root_on 2 sh -c 'cd /usr/share/drawbridge/slurm; mv prolog saved; ln -s /bin/true prolog'
  output=$(output_of alice "$(submit alice '--nodes 2' '-- true')")
  as_root_on 2 sh -c 'cd /usr/share/drawbridge/slurm; mv saved prolog'
  [[ $output == *"error: host2: meeting on 2 hosts: Slurm's prolog has given this job no cgroup for a node; ask the administrator for Drawbridge's prolog and epilog"* ]]
  nothing_is_left
}

@test "with Flux's variables and hooks, the nodes keep to their tasks' CPUs" {
  flux_hook() { as_root_on "$1" env -i FLUX_JOB_ID=ƒTop FLUX_JOB_USERID=1001 "/usr/share/drawbridge/flux/$2"; }
  # A job in a batch job, whose tasks Flux has bound to the second CPU.
  flux_task() {
    DRAWBRIDGE_VM_USER=bob transcribed "task $(($1 - 1))" as_root_on "$1" bash -c "export PATH=/shared/dist:\$PATH $FASTER_GO CONTAINER_ENGINE=podman \
      FLUX_JOB_ID=ƒIn FLUX_JOB_ID_PATH=/ƒTop/ƒIn FLUX_JOB_SIZE=2 FLUX_JOB_NNODES=2 FLUX_TASK_RANK=$(($1 - 1))
      taskset --cpu-list 1 drawbridge-usernetes -C usernetes run -- ./hold.sh f 0"
  }
  as bob 'touch f.go'
  on_both flux_hook prolog
  on_both flux_task
  on_both flux_hook epilog
  [[ $(offers bob f cpu) == '1 1' ]]
  prints vf0 as_root_on 2 drawbridge leases --job fTop --since 2000-01-01
  nothing_is_left
}

@test "given a list of hosts, it runs in user@.service, also with Docker and an image of the user's" {
  for host in 1 2; do
    as_root_on "$host" sh -ec 'mkdir -p /etc/systemd/system/user@.service.d
      printf "[Service]\nDelegate=cpu cpuset io memory pids\n" >/etc/systemd/system/user@.service.d/usernetes.conf
      systemctl daemon-reload; loginctl enable-linger alice'
  done
  run -255 as alice 'drawbridge-usernetes -C usernetes run --hosts host1,192.0.2.77 -- true'
  [[ $output == *'error: 192.0.2.77: ssh has ended with status 255'* ]]
  run -4 as alice 'export MINE="a b" CONTAINER_ENGINE=docker
    drawbridge-usernetes -C usernetes run --hosts host2,host1 --image /shared/own-image.tar -- bash -c "
      echo \$MINE on \$(uname -n); kubectl get nodes -o name; kubectl run own --image localhost/own:1 --restart Never -- true
      kubectl wait --for=jsonpath={.status.phase}=Succeeded --timeout=10m pod/own && exit 4"'
  [[ $output == *'a b on host2'*node/u7s-host1-*node/u7s-host2-* ]]
  for host in 1 2; do
    is_silent as_root_on "$host" sh -c 'pgrep -a "kubelet|dockerd|rootlesskit|containerd"; find /run/user/1000 -maxdepth 1 -name "r*"'
    as_root_on "$host" sh -c 'loginctl disable-linger alice; systemctl stop user@1000'
  done
  nothing_is_left
}

# Each target installs what it needs, and says so before it uses sudo.
.PHONY: build dist demo demo-rdma test test-vm test-hosts test-cluster test-usernetes test-upgrade test-required-plugins test-versions test-operators test-release test-sanitizers fuzz soak bench lint plain-build format clean

# make test|test-vm|demo [KUBERNETES=1.37]
export DRAWBRIDGE_KUBERNETES := $(or $(KUBERNETES),$(DRAWBRIDGE_KUBERNETES))

build:
	@tools/setup build
	@tools/build

dist: build
	@tools/setup dist
	@tools/dist

demo: build
	@tools/setup lab
	@tools/demo

demo-rdma: build
	@tools/setup lab vm
	@tools/demo-rdma

test: build
	@tools/setup lab test
	@tools/test unit kernel cluster

test-vm: build
	@tools/setup lab test vm slurm
	@tools/build //tests/slurm:borrower out/tests/slurm
	@tools/test vm slurm

# make test-hosts [HOSTS="network-manager linux-6.1"]
test-hosts: build
	@tools/setup lab test vm hosts
	@DRAWBRIDGE_HOSTS="$(HOSTS)" tools/test hosts

# make test-usernetes [USERNETES=FOLDER] [NERDCTL=FOLDER] [SUITES="usernetes batch engines"]
test-usernetes: dist
	@tools/setup lab test vm usernetes
	@DRAWBRIDGE_USERNETES=$(abspath $(USERNETES)) DRAWBRIDGE_NERDCTL=$(abspath $(NERDCTL)) tools/test $(or $(SUITES),usernetes batch engines)

test-upgrade: build
	@tools/setup lab test release
	@tools/test upgrade

test-required-plugins: build
	@tools/setup lab test containerd-2.4
	@tools/test required-plugins

# The cluster suite on each Kubernetes, the VM's on the newest, and what spans versions.
test-versions: build
	@tools/setup test vm helm-3
	@tools/test-versions

test-operators: build
	@tools/setup lab test vm operators
	@tools/test operators

# All that .ci/run leaves out. It takes the variables of each.
test-release:
	@tools/test-release

test-sanitizers:
	@tools/setup build lab test sanitizers
	@tools/test asan tsan

# make fuzz [EACH=600] [TARGETS="policy helper"] [SEED=1] [RUNS=1000000]
fuzz:
	@tools/setup build sanitizers
	@DRAWBRIDGE_FUZZ_SECONDS=$(or $(EACH),600) DRAWBRIDGE_FUZZ_RUNS=$(RUNS) DRAWBRIDGE_FUZZ_TARGETS="$(TARGETS)" DRAWBRIDGE_SEED=$(SEED) tools/test fuzz

# Against a cluster that has Drawbridge: make test-cluster KUBECONFIG=FILE
test-cluster:
	@tools/setup client
	@tools/test installed

# make soak [CYCLES=1000] [SEED=1]
soak: build
	@tools/setup lab test vm
	@DRAWBRIDGE_CYCLES=$(CYCLES) DRAWBRIDGE_SEED=$(SEED) DRAWBRIDGE_KILL_STRIDE=1 tools/test kernel soak reboot

# make bench [DRANET=PROGRAM] [PARTS="drivers cluster pod-network peers pool host rdma"]
bench: build
	@tools/setup lab vm bench
	@tools/build //tests/bench:driver_bench out/tests/bench
	@tools/build //tests/bench:host_bench out/tests/bench
	@tools/build //tests/bench:simulated_peers out/tests/bench
	@tests/bench/run $(PARTS)

lint:
	@tools/setup build lint
	@tools/lint

format:
	@tools/setup lint
	@tools/lint --fix

# Precompiled headers hide a missing #include, and this build has none.
plain-build:
	@tools/setup build
	@bash -c 'source tools/lib/common.sh && DRAWBRIDGE_PLAIN_BUILD=1 bazel build --show_result=0 --keep_going //...'

clean:
	rm -rf out

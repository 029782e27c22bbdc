# Each target installs what it needs, and says so before it uses sudo.
.PHONY: build demo demo-rdma test test-vm lint format clean

build:
	@tools/setup build
	@tools/build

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
	@tools/setup lab test vm
	@tools/test vm

lint:
	@tools/setup build lint
	@tools/lint

format:
	@tools/setup lint
	@tools/lint --fix

clean:
	rm -rf out

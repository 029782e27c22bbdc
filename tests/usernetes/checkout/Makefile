# Stands in for a checkout of Usernetes: its targets, its variables and the shape of its node.
export HOSTNAME ?= $(shell hostname)
export NODE_NAME ?= u7s-$(HOSTNAME)
export HOST_IP ?= $(shell ip -json -4 route show default | jq -r '.[0].gateway' | xargs ip -json route get | jq -r '.[0].prefsrc')
export NODE_SUBNET ?= 10.100.$(lastword $(subst ., ,$(HOST_IP))).0/24
export NODE_IP := $(NODE_SUBNET:.0/24=.100)
export PORT_ETCD ?= 2379
export PORT_KUBE_APISERVER ?= 6443
export PORT_FLANNEL ?= 8472
export PORT_KUBELET ?= 10250
# As in Usernetes' generation 3, the node remembers it.
export CNI ?= flannel
export CONTAINER_ENGINE ?= podman
COMPOSE ?= podman-compose

PASSED := HOST_IP NODE_IP NODE_NAME PORT_ETCD PORT_FLANNEL PORT_KUBELET PORT_KUBE_APISERVER
STEP = $(COMPOSE) exec -T $(foreach name,$(PASSED),-e $(name)=$($(name))) node /usernetes/Makefile.d/step

.PHONY: up down-v kubeadm-init kubeadm-join install-cni sync-external-ip kubeconfig join-command
up:
	$(COMPOSE) up --build --detach
down-v:
	$(COMPOSE) down --volumes
kubeadm-init:
	$(STEP) $@
	$(MAKE) sync-external-ip
kubeadm-join install-cni sync-external-ip:
	$(STEP) $@
kubeconfig join-command:
	$(STEP) $@ >$@

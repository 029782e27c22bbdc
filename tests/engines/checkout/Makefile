# As much of Usernetes' interface as the add-on uses.
export HOSTNAME ?= $(shell hostname)
export NODE_NAME ?= node2
export CONTAINER_ENGINE ?= podman
COMPOSE ?= podman-compose

.PHONY: render up down-v
render:
	$(COMPOSE) config
up:
	$(COMPOSE) up -d
down-v:
	$(COMPOSE) down -v

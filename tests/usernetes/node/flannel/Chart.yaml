apiVersion: v2
name: flannel
description: Stands in for flannel, which no package has.
version: 0.0.0

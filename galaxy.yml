---
namespace: rackwright
name: cluster
version: 0.1.0
readme: README.md
authors: [Rackwright]
description: Builds an on-premises GPU training cluster from one description, and proves its speed
license: [Apache-2.0]
tags: [infrastructure, linux, networking, storage]
dependencies:
  community.postgresql: ">=4.0.0"
  theforeman.foreman: ">=5.0.0"
# The Python package, which the plugins import, is installed with pip.
build_ignore:
  - ".*"
  - "*-bundle"
  - Jenkinsfile
  - ansible.cfg
  - benchmarks
  - charts
  - dist
  - examples
  - execution-environment.yml
  - inventory
  - metadata
  - molecule
  - pulumi
  - pyproject.toml
  - reports
  - scripts
  - src
  - tests
  - validation

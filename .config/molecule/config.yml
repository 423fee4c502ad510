---
# Every scenario runs one role by itself, with plain variables, on the blank spare of the running lab.
dependency:
  name: galaxy
  enabled: false
prerun: false
driver:
  name: default
  options:
    managed: false
    ansible_connection_options:
      ansible_connection: ssh
platforms:
  - name: spare01
provisioner:
  name: ansible
  config_options:
    defaults:
      host_key_checking: true
      interpreter_python: /usr/bin/python3
    ssh_connection:
      pipelining: true
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
  directory: .
  options:
    sudo: true
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]

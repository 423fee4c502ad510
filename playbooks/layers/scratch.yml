---
- name: Scratch drives
  hosts: layer_scratch
  gather_facts: false
  become: true
  tags: [scratch]
  roles:
    - role: rackwright.cluster.scratch

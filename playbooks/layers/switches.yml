---
- name: InfiniBand switches
  hosts: layer_switches
  gather_facts: false
  tags: [switches]
  roles:
    - role: rackwright.cluster.switches

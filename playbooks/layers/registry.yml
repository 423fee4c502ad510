---
- name: Registry
  hosts: layer_registry
  gather_facts: false
  become: true
  tags: [registry]
  roles:
    - role: rackwright.cluster.registry

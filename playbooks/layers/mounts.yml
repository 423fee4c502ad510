---
- name: File systems
  hosts: layer_mounts
  gather_facts: false
  become: true
  tags: [mounts]
  roles:
    - role: rackwright.cluster.mounts

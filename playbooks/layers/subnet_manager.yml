---
- name: Subnet managers
  hosts: layer_subnet_manager
  gather_facts: false
  become: true
  tags: [subnet_manager]
  roles:
    - role: rackwright.cluster.subnet_manager

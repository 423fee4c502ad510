---
- name: Base
  hosts: layer_base
  gather_facts: false
  become: true
  tags: [base]
  roles:
    - role: rackwright.cluster.base

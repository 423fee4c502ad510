---
- name: Login nodes
  hosts: layer_login
  gather_facts: false
  become: true
  tags: [login]
  roles:
    - role: rackwright.cluster.login

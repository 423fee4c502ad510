---
- name: PostgreSQL
  hosts: layer_postgresql
  gather_facts: false
  become: true
  tags: [postgresql]
  roles:
    - role: rackwright.cluster.postgresql

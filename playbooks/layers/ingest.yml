---
- name: Ingest
  hosts: layer_ingest
  gather_facts: false
  become: true
  tags: [ingest]
  roles:
    - role: rackwright.cluster.ingest

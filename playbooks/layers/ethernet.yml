---
- name: Ethernet
  hosts: layer_ethernet
  gather_facts: false
  become: true
  tags: [ethernet]
  roles:
    - role: rackwright.cluster.ethernet

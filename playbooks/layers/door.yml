---
- name: Ingress proxy
  hosts: layer_door
  gather_facts: false
  become: true
  tags: [door]
  roles:
    - role: rackwright.cluster.door

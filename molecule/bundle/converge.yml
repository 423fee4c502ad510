---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.bundle
      vars:
        bundle_address: 127.0.0.1

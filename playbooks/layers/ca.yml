---
- name: Site CA
  hosts: layer_ca
  gather_facts: false
  become: true
  tags: [ca]
  roles:
    - role: rackwright.cluster.site_ca

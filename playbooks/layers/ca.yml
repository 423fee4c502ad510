---
- name: Site CA
  hosts: layer_ca
  gather_facts: false
  become: true
  tags: [ca]
  roles:
    - role: rackwright.cluster.site_ca
      vars:
        site_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"

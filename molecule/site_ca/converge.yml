---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.site_ca
      vars:
        site_ca_certificate: "{{ lookup('file', '/var/lib/rackwright/lab/ca.crt') }}\n"

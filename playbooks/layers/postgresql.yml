---
- name: PostgreSQL
  hosts: layer_postgresql
  gather_facts: false
  become: true
  tags: [postgresql]
  roles:
    - role: rackwright.cluster.postgresql
      vars:
        postgresql_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
        postgresql_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"
        postgresql_members_ca: "{{ lookup('rackwright.cluster.site', 'postgresql_ca') }}"
        postgresql_passwords: "{{ lookup('rackwright.cluster.site', 'database_passwords') }}"

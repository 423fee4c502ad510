---
- name: PostgreSQL
  hosts: layer_postgresql
  gather_facts: false
  become: true
  tags: [postgresql]
  roles:
    - role: postgresql
      vars:
        postgresql_ca_certificate: "{{ lookup('rackwright_site', 'ca_certificate') }}"
        postgresql_ca_key: "{{ lookup('rackwright_site', 'ca_key') }}"
        postgresql_members_ca: "{{ lookup('rackwright_site', 'postgresql_ca') }}"
        postgresql_passwords: "{{ lookup('rackwright_site', 'database_passwords') }}"

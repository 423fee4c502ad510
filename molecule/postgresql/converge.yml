---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  vars:
    rackwright_site: "{{ playbook_dir }}/../../inventory/lab"
  roles:
    - role: rackwright.cluster.postgresql
      vars:
        postgresql_name: localhost
        postgresql_clients: [127.0.0.0/8]
        postgresql_passwords: {own: scenario-own-key, other: scenario-other-key}
        postgresql_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
        postgresql_members_ca: "{{ lookup('rackwright.cluster.site', 'postgresql_ca') }}"
        postgresql_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"

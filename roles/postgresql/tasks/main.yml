---
- name: Make the folder by which preflight knows whose PostgreSQL this is
  ansible.builtin.file:
    path: "{{ postgresql_folder }}"
    state: directory
    mode: "0755"

- name: Install PostgreSQL and Patroni
  rackwright.cluster.packages:
    present: "{{ postgresql_packages }}"

- name: Give the server a certificate for its clients
  rackwright.cluster.certificate:
    path: "{{ postgresql_folder }}/server.crt"
    key_path: "{{ postgresql_folder }}/server.key"
    owner: postgres
    names: ["{{ postgresql_name }}"]
    ca_certificate: "{{ postgresql_ca_certificate }}"
    ca_key: "{{ postgresql_ca_key }}"
  register: postgresql_server_certificate

- name: Give the server a certificate for the other members
  rackwright.cluster.certificate:
    path: "{{ postgresql_folder }}/member.crt"
    key_path: "{{ postgresql_folder }}/member.key"
    owner: postgres
    names: ["{{ postgresql_name }}"]
    client: true
    ca_certificate: "{{ postgresql_members_ca | rackwright.cluster.certificate_of }}"
    ca_key: "{{ postgresql_members_ca }}"
  register: postgresql_member_certificate

- name: See what the server holds
  rackwright.cluster.postgresql_data:
    step: status
  register: postgresql_found

- name: Choose the first primary, if there is no cluster yet  # noqa: run-once[task]
  ansible.builtin.set_fact:
    postgresql_first_primary: >-
      {{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'postgresql_found')))
         | rackwright.cluster.postgresql_first_primary(postgresql_members | list, postgresql_first) }}
  run_once: true

# This comes before etcd, so a cluster never exists without a server whose data is kept.
- name: Hand the first primary's data to Patroni
  rackwright.cluster.postgresql_data:
    step: keep
  when: inventory_hostname == postgresql_first_primary

- name: Start etcd, in which Patroni elects the primary
  ansible.builtin.import_tasks: etcd.yml

- name: Make room for a copy of the primary's data
  rackwright.cluster.postgresql_data:
    step: clear
  when: inventory_hostname != postgresql_first_primary and not postgresql_found.adopted

- name: Configure Patroni, and start it
  rackwright.cluster.config:
    name: patroni
    files:
      - {path: "{{ postgresql_folder }}/ca.crt", content: "{{ postgresql_ca_certificate }}"}
      - {path: /etc/patroni/config.yml, content: "{{ lookup('rackwright.cluster.template', 'postgresql/patroni.yml.j2') }}"}
      - {path: /etc/systemd/system/patroni.service, content: "{{ lookup('rackwright.cluster.template', 'postgresql/patroni.service.j2') }}"}
    command: [systemctl, daemon-reload]
    service: patroni.service
    on_change: reload

- name: Wait until the cluster has a primary
  rackwright.cluster.patroni:
    step: primary
    url: "{{ postgresql_patroni_url }}"
    name: "{{ inventory_hostname }}"
  register: postgresql_election

- name: Make the roles and the databases on the primary
  ansible.builtin.import_tasks: databases.yml
  when: postgresql_election.is_primary

# This comes after the roles: from here on a write waits for a standby, which logs in as replicator.
- name: Set how the cluster fails over
  rackwright.cluster.patroni:
    step: settings
    url: "{{ postgresql_patroni_url }}"
    members: "{{ postgresql_members | length }}"
  when: postgresql_election.is_primary

- name: Wait until each standby streams from the primary
  rackwright.cluster.patroni:
    step: standby
  when: not ansible_check_mode

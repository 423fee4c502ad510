---
- name: Ready the site's state for the new servers
  hosts: state_in_service
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true

    - name: Check the names, and record or forget keys  # noqa: run-once[task]
      rackwright.cluster.named_nodes:
        site: "{{ rackwright_site }}"
        step: "{{ enrol_step }}"
        nodes: "{{ enrol_nodes }}"
        level: "{{ enrol_level }}"
        in_run: "{{ ansible_play_hosts }}"
      register: enrol_named
      run_once: true

    - name: Note the nodes
      ansible.builtin.group_by:
        key: enrol_hosts
      changed_when: false
      when: inventory_hostname in enrol_named.names

- name: Install them
  ansible.builtin.import_playbook: ../provision.yml
  when: foreman_config_url is defined
- name: Set their BMCs
  ansible.builtin.import_playbook: ../bmc.yml
  when: foreman_config_url is not defined
- name: Converge
  ansible.builtin.import_playbook: ../../site.yml
- name: Partitions
  ansible.builtin.import_playbook: partitions.yml
  vars:
    partitions_nodes: "{{ enrol_named.names }}"
- name: Accept them
  ansible.builtin.import_playbook: accept.yml

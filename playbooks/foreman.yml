---
- name: Foreman's server
  hosts: role_foreman
  gather_facts: false
  become: true
  tags: [foreman_server]
  pre_tasks:
    - name: Check the secrets and take the site's lock
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
        section: foreman
  roles:
    - role: rackwright.cluster.foreman_server

- name: Foreman's hosts
  hosts: state_in_service
  gather_facts: false
  tags: [foreman_config]
  pre_tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/out_of_band.yml
      tags: [always]
      vars:
        rackwright_section: foreman
        rackwright_named: "{{ provision_reinstall | default([]) }}"

    - name: Make Foreman's objects once for all hosts  # noqa: run-once[task]
      ansible.builtin.set_fact:
        rackwright_foreman_objects: "{{ lookup('rackwright.cluster.site', 'foreman_objects') }}"
      run_once: true
      no_log: true
  roles:
    - role: rackwright.cluster.foreman_config

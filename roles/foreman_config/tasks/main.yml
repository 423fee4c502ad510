---
- name: Work on Foreman from the controller
  delegate_to: localhost
  become: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  module_defaults:
    rackwright.cluster.foreman_diff: "{{ foreman_config_login }}"
    group/theforeman.foreman.foreman:
      server_url: "{{ foreman_config_url }}"
      username: "{{ foreman_config_user }}"
      password: "{{ foreman_config_password }}"
      ca_path: "{{ foreman_config_ca_file or none }}"
  block:
    - name: See what Foreman has  # noqa: run-once[task]
      rackwright.cluster.foreman_diff:
        objects: "{{ foreman_config_objects }}"
        organization: "{{ foreman_config_organization }}"
        location: "{{ foreman_config_location }}"
      register: foreman_config_found
      run_once: true

    - name: Set what the hosts share  # noqa: run-once[task]
      ansible.builtin.import_tasks: shared.yml
      run_once: true
      when: not foreman_config_found.incomplete

    - name: Compare the host
      rackwright.cluster.foreman_diff:
        objects: {hostgroups: "{{ foreman_config_objects.hostgroups }}"}
        host: "{{ foreman_config_host }}"
      register: foreman_config_own

    # Foreman never shows a BMC's password, so this module would report a change at every run.
    - name: Set the host
      theforeman.foreman.host:
        name: "{{ foreman_config_host.primary.name }}"
        organization: "{{ foreman_config_organization }}"
        location: "{{ foreman_config_location }}"
        hostgroup: "{{ foreman_config_own.settings.hostgroup }}"
        operatingsystem: "{{ foreman_config_own.settings.operatingsystem }}"
        medium: "{{ foreman_config_own.settings.medium }}"
        ptable: "{{ foreman_config_own.settings.ptable }}"
        pxe_loader: "{{ foreman_config_own.settings.pxe_loader }}"
        managed: true
        interfaces_attributes: "{{ foreman_config_own.interfaces + [foreman_config_own.bmc | combine({'password': foreman_config_bmc_password})] }}"
      throttle: 8
      when: foreman_config_own.differences | length > 0 and not foreman_config_found.incomplete

---
# Applies what a converge has left pending, without ending a job: -e upgrade_at_once=8 -e upgrade_outage=mgmt01
- name: Order the upgrade, and restart the shared services
  hosts: state_in_service
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    upgrade_cause: restart
  tasks:
    - name: Take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true

    - name: See what is pending
      rackwright.cluster.upgrade_step:
        step: status
      register: upgrade_status

    - name: Order the nodes  # noqa: run-once[task]
      rackwright.cluster.upgrade_order:
        site: "{{ rackwright_site }}"
        statuses: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'upgrade_status'))) }}"
        reboot: "{{ upgrade_reboot | default(false, true) }}"
        outage: "{{ upgrade_outage | default('') }}"
        level: "{{ upgrade_level | default('standard') }}"
        at_once: "{{ upgrade_at_once | default(1) }}"
        wait_minutes: "{{ upgrade_wait_minutes | default(1440) }}"
      register: upgrade_order
      run_once: true

    - name: Give each node its turn
      ansible.builtin.group_by:
        key: upgrade_turn_{{ upgrade_order.nodes[inventory_hostname].turn }}
      changed_when: false

    - name: Note the control planes that get a new Kubernetes
      ansible.builtin.group_by:
        key: upgrade_control_planes
      changed_when: false
      when: inventory_hostname in upgrade_order.control_planes and upgrade_status.kubernetes.next != ''

    - name: Restart the services
      ansible.builtin.import_tasks: tasks/restart_services.yml
      when: upgrade_order.restarting | length > 0

# group_by fills a group in the order in which the hosts answer, so each play sorts its own.
- name: Control planes
  hosts: upgrade_control_planes
  order: sorted
  serial: 1
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Upgrade Kubernetes
      ansible.builtin.import_tasks: tasks/upgrade_control_plane.yml

- name: Canaries
  hosts: upgrade_turn_first
  order: sorted
  serial: 1
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars: &reboot_vars
    upgrade_cause: reboot
  tasks: &reboot_tasks
    - name: Reboot
      ansible.builtin.import_tasks: tasks/reboot_nodes.yml

- name: Workers
  hosts: upgrade_turn_workers
  order: sorted
  serial: "{{ upgrade_at_once | default(1) }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars: *reboot_vars
  tasks: *reboot_tasks

- name: Servers
  hosts: upgrade_turn_servers
  order: sorted
  serial: 1
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars: *reboot_vars
  tasks: *reboot_tasks

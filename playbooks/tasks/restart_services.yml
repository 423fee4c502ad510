---
- name: Note that it has begun
  rackwright.cluster.upgrade_step:
    step: begin
    cause: restart
  when: inventory_hostname in upgrade_order.restarting

- name: Drain
  ansible.builtin.import_tasks: drain.yml
  vars:
    upgrade_nodes: "{{ upgrade_order.drained }}"

# A MinIO server with new settings waits for the others to have them too.
- name: Restart, on all servers at once
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: restarted
    daemon_reload: true
  loop: "{{ upgrade_order.nodes[inventory_hostname].units }}"

- name: Wait until they serve
  ansible.builtin.import_tasks: wait_for_services.yml
  vars:
    wait_services: "{{ upgrade_order.nodes[inventory_hostname].restarted }}"
  when: not ansible_check_mode

- name: Release
  ansible.builtin.import_tasks: release.yml
  vars:
    upgrade_validated: "{{ upgrade_order.restart_only }}"
    upgrade_nodes: "{{ upgrade_order.released }}"

---
- name: Note that it has begun
  rackwright.cluster.upgrade_step:
    step: begin
    cause: reboot

- name: Drain
  ansible.builtin.import_tasks: drain.yml
  vars:
    upgrade_nodes: "{{ ansible_play_batch }}"

- name: See that the other servers can go on without this one
  ansible.builtin.import_tasks: wait_for_services.yml
  vars:
    wait_services: "{{ upgrade_order.nodes[inventory_hostname].quorum_peers }}"

- name: Install the new kernel, OFED and Storage Scale
  rackwright.cluster.upgrade_step:
    step: install
  when: upgrade_status.deferred | length > 0

- name: Change to the new kubelet
  rackwright.cluster.kubeadm_upgrade:
    part: kubelet
  when: upgrade_status.kubernetes.next != ''

# A server's firmware, and a driver that is built at the boot, take their time.
- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ upgrade_boot_minutes | default(45) | int * 60 }}"
    test_command: systemctl is-system-running | grep -x -e running -e degraded
  when: upgrade_order.nodes[inventory_hostname].reboot

- name: Release
  ansible.builtin.import_tasks: release.yml
  vars:
    upgrade_validated: "{{ ansible_play_batch }}"
    upgrade_nodes: "{{ ansible_play_batch }}"

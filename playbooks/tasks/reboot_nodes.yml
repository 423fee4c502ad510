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

# The answer is 412 while a drive or a server is down, or heals.
- name: See that MinIO can take writes with one server less
  ansible.builtin.uri:
    url: https://{{ hostvars[item].minio_name }}:{{ minio_port }}/minio/health/cluster?maintenance=true
    use_proxy: false
  register: upgrade_minio
  check_mode: false
  retries: 20
  delay: 3
  delegate_to: "{{ item }}"
  loop: "{{ upgrade_order.nodes[inventory_hostname].quorum_peers | selectattr('service', 'eq', 'minio.service') | map(attribute='host') }}"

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

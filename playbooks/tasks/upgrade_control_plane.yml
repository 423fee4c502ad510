---
- name: See that the other control planes serve
  rackwright.cluster.service_health:
    service: kubernetes
  delegate_to: "{{ item }}"
  loop: "{{ upgrade_order.control_planes | difference([inventory_hostname]) }}"

- name: Upgrade the control plane
  rackwright.cluster.kubeadm_upgrade:
    part: control_plane

- name: Validate
  ansible.builtin.import_tasks: validate_nodes.yml
  vars:
    upgrade_validated: "{{ ansible_play_batch }}"

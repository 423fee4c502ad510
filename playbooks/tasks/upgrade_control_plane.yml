---
- name: See that the other control planes serve
  ansible.builtin.import_tasks: wait_for_services.yml
  vars:
    wait_services: "{{ upgrade_order.nodes[inventory_hostname].other_control_planes }}"

- name: Upgrade the control plane
  rackwright.cluster.kubeadm_upgrade:
    part: control_plane

- name: Validate
  ansible.builtin.import_tasks: validate_nodes.yml
  vars:
    upgrade_validated: "{{ ansible_play_batch }}"

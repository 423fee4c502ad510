---
- name: Install the kubelet
  ansible.builtin.import_tasks: node.yml

- name: Prepare the control planes
  ansible.builtin.import_tasks: control_plane.yml
  when: kubernetes_is_control_plane

- name: Decide which node makes the cluster, and which nodes join  # noqa: run-once[task]
  ansible.builtin.set_fact:
    kubernetes_run: >-
      {{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['kubernetes_state', 'member'])))
         | rackwright.cluster.kubernetes_join_plan(kubernetes_control_planes | list, kubernetes_absent, ansible_play_hosts_all) }}
  run_once: true

- name: Bring the new nodes in
  ansible.builtin.import_tasks: join.yml
  when: kubernetes_run.joining | length > 0

- name: Give each API server its options, one at a time
  rackwright.cluster.api_server_options:
    config: "{{ kubernetes_init_config }}"
    arguments: "{{ kubernetes_api_server_args }}"
    volumes: "{{ kubernetes_api_server_volumes }}"
  throttle: 1
  when: kubernetes_is_control_plane

- name: Give the nodes their labels and pod subnets, and cordon those that are out of service  # noqa: run-once[task]
  rackwright.cluster.kubernetes_nodes:
    nodes: "{{ ansible_play_hosts | map('extract', hostvars, ['kubernetes_state', 'node']) }}"
    cordoned: "{{ kubernetes_cordoned }}"
  run_once: true
  delegate_to: "{{ kubernetes_run.delegate }}"

- name: Make the folders that pods mount  # noqa: run-once[task]
  rackwright.cluster.folders:
    mount: "{{ kubernetes_mount }}"
    folders: "{{ kubernetes_folders + kubernetes_homes }}"
  run_once: true
  when: (kubernetes_folders + kubernetes_homes) | length > 0

---
- name: Hold the kubelet back until the mount is up, and give the admin nodes their key
  rackwright.cluster.config:
    name: scale
    files: "{{ scale_node_files + (scale_admin_files if inventory_hostname in scale_admins else scale_no_admin_files) }}"
    command: [systemctl, daemon-reload]

- name: Install Storage Scale, and let the admin nodes in
  rackwright.cluster.scale_node:
    version: "{{ scale_version }}"
    edition: "{{ scale_edition }}"
    public_key: "{{ scale_ssh_public_key }}"
    admin_addresses: "{{ scale_admin_addresses }}"
  register: scale_node

- name: Give the host keys to an admin node that this run is not for  # noqa: run-once[task]
  rackwright.cluster.config:
    name: scale
    files: "{{ scale_admin_files }}"
  run_once: true
  delegate_to: "{{ scale_lead }}"
  when: scale_lead not in ansible_play_hosts

- name: Bring the nodes into the cluster, set it up and start it  # noqa: run-once[task]
  rackwright.cluster.scale:
    stage: cluster
    wanted:
      cluster: "{{ scale_cluster }}"
      ready: "{{ ansible_play_hosts }}"
      blank: "{{ scale_blank }}"
      leaving: "{{ scale_leaving }}"
      state_url: "{{ scale_state_url }}"
  run_once: true
  delegate_to: "{{ scale_lead }}"

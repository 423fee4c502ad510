---
- name: Install NFS's client
  rackwright.cluster.packages:
    present: "{{ mounts_nfs_packages }}"
  when: mounts_file_systems | selectattr('type', 'in', ['nfs', 'nfs4']) | length > 0

- name: Describe each file system
  rackwright.cluster.config:
    name: mount-{{ mounts_unit | hash('sha256') | truncate(8, end='') }}
    files:
      - {path: "/etc/systemd/system/{{ mounts_unit }}", content: "{{ lookup('rackwright.cluster.template', 'mounts/unit.mount.j2') }}"}
    command: [systemctl, daemon-reload]
    edits_wait_for_reboot: true
  vars:
    mounts_unit: "{{ item.path | rackwright.cluster.mount_unit }}"
  loop: "{{ mounts_file_systems }}"
  loop_control: {label: "{{ item.path }}"}

- name: Mount them now and at each boot, and before any pod starts
  rackwright.cluster.config:
    name: mounts
    files:
      - {path: /etc/systemd/system/rackwright-mounts.service, content: "{{ lookup('rackwright.cluster.template', 'mounts/mounts.service.j2') }}"}
      - path: /etc/systemd/system/kubelet.service.d/rackwright-mounts.conf
        content: "{{ lookup('rackwright.cluster.template', 'mounts/kubelet.conf.j2') if mounts_hold_kubelet else '' }}"
    command: [systemctl, daemon-reload]
    service: rackwright-mounts.service
    on_change: restart

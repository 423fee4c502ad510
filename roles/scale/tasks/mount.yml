---
- name: Define the remote file system  # noqa: run-once[task]
  rackwright.cluster.scale:
    stage: define
    wanted:
      remote: "{{ scale_remote }}"
      key: "{{ scale_remote_key }}"
      mount: "{{ scale_mount }}"
  run_once: true
  delegate_to: "{{ scale_lead }}"

- name: Mount it
  rackwright.cluster.scale:
    stage: mount
    wanted:
      device: "{{ scale_remote.device }}"
      mount: "{{ scale_mount }}"
      settings: "{{ scale_settings }}"
  register: scale_daemon

- name: Record the settings that wait for a restart
  rackwright.cluster.pending_reboot:
    name: scale
    reason: "{{ scale_daemon.waiting }}"

- name: Give the filesets and homes to their owners  # noqa: run-once[task]
  rackwright.cluster.folders:
    mount: "{{ scale_mount }}"
    folders: "{{ scale_folders + scale_homes }}"
  run_once: true
  when: (scale_folders + scale_homes) | length > 0

---
- name: Make each bucket's folder  # noqa: run-once[task]
  rackwright.cluster.folders:
    mount: "{{ ingest_mount }}"
    folders: "{{ ingest_buckets | rackwright.cluster.ingest_folders }}"
  run_once: true

- name: Install rclone
  ansible.builtin.copy:
    src: "{{ lookup('rackwright.cluster.program', 'rclone', mirror=ingest_conda_mirror) }}"
    dest: "{{ ingest_settings.rclone }}"
    owner: root
    group: root
    mode: "0755"

- name: Set the timer
  rackwright.cluster.config:
    name: ingest
    files: >-
      {{ lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/ingest',
                'ansible_collections.rackwright.cluster.plugins.module_utils.ingest')
         + ingest_files }}
    command: [systemctl, daemon-reload]
    service: rackwright-ingest.timer
    on_change: restart
  vars:
    ingest_files:
      - path: /etc/rackwright/ingest.json
        mode: "0600"
        secret_content: "{{ ingest_settings | to_nice_json }}\n"
      - path: /etc/systemd/system/rackwright-ingest.service
        content: "{{ lookup('rackwright.cluster.template', 'ingest/ingest.service.j2') }}"
      - path: /etc/systemd/system/rackwright-ingest.timer
        content: "{{ lookup('rackwright.cluster.template', 'ingest/ingest.timer.j2') }}"

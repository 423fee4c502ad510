---
- name: Install age
  rackwright_packages:
    present: "{{ backups_packages }}"

- name: Keep the files that the backups in the state list
  rackwright_dump:
    step: retain
    kept: "{{ backups_in_state }}"
  when: "'metadata' in backups_parts"

- name: Back up every day, and now if a backup is due
  rackwright_config:
    name: backups
    files: "{{ backups_files + lookup('rackwright_sources', '/usr/local/lib/rackwright/backups', module_utils=backups_program) }}"
    command: [sh, -c, systemctl daemon-reload && systemctl start rackwright-backup.service]
    command_seconds: 3600
    service: rackwright-backup.timer
    on_change: restart
  throttle: 1

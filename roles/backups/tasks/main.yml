---
- name: Install age
  rackwright.cluster.packages:
    present: "{{ backups_packages }}"

- name: Keep the files that the backups in the state list
  rackwright.cluster.backup_part:
    step: retain
    kept: "{{ backups_in_state }}"
  when: "'metadata' in backups_parts"

- name: Back up every day
  rackwright.cluster.config:
    name: backups
    files: >-
      {{ backups_files
         + lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/backups',
                  'ansible_collections.rackwright.cluster.plugins.module_utils.daily_backups') }}
    command: [systemctl, daemon-reload]
    service: rackwright-backup.timer
    on_change: restart
  register: backups_timer

# Not in the task above, whose module holds the lock that the backup waits for.
- name: Back up now, if a backup is due  # noqa: no-handler
  ansible.builtin.systemd_service:
    name: rackwright-backup.service
    state: started
  throttle: 1
  when: backups_timer is changed and not ansible_check_mode

---
backups_settings:
  mount: "{{ backups_mount }}"
  parts: "{{ backups_parts }}"
  has_slurm: "{{ backups_slurm_node == inventory_hostname }}"
  keep: "{{ [backups_keep_days | int, 1] | max }}"
  public_key: "{{ backups_public_key }}"
  metrics: /run/rackwright-metrics/backups/backups.prom
backups_files:
  # Whoever knows the public key could write a backup that a restore accepts.
  - {path: /etc/rackwright/backups.json, mode: "0600", secret_content: "{{ backups_settings | to_json }}"}
  - {path: /etc/systemd/system/rackwright-backup.service, content: "{{ lookup('rackwright.cluster.template', 'backups/backup.service.j2') }}"}
  - {path: /etc/systemd/system/rackwright-backup.timer, content: "{{ lookup('rackwright.cluster.template', 'backups/backup.timer.j2') }}"}

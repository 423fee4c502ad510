---
# Its unit starts only while it has its key.
- name: Take its secrets from the service, and stop it
  rackwright.cluster.config:
    name: repair-off
    files:
      - {path: "{{ repair_folder }}/secrets/ssh_key", secret: true}
      - {path: "{{ repair_folder }}/secrets/bmc_password", secret: true}
      - {path: "{{ repair_folder }}/secrets/database_url", secret: true}
      - {path: /usr/local/sbin/rackwright-repair}
    command: [systemctl, stop, rackwright-repair.service]

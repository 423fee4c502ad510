---
repair_user: rackwright-repair
repair_folder: /etc/rackwright/repair
repair_programs: /opt/rackwright-repair
repair_folders: "{{ repair_archives | map(attribute='name') | map('regex_replace', '^', repair_programs ~ '/') }}"
repair_secret_file: {mode: "0600", owner: "{{ repair_user }}", secret: true}
repair_files:
  - {path: /usr/local/sbin/rackwright-repair, mode: "0755", content: "{{ lookup('rackwright.cluster.template', 'repair/command.j2') }}"}
  - {path: /etc/systemd/system/rackwright-repair.service, content: "{{ lookup('rackwright.cluster.template', 'repair/repair.service.j2') }}"}
repair_secret_files:
  - {path: "{{ repair_folder }}/secrets/ssh_key", secret_content: "{{ repair_secrets.ssh_key }}"}
  - {path: "{{ repair_folder }}/secrets/bmc_password", secret_content: "{{ repair_secrets.bmc_password | default('') }}"}
  - {path: "{{ repair_folder }}/secrets/database_url", secret_content: "{{ lookup('rackwright.cluster.template', 'repair/database_url.j2') }}"}

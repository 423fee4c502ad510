---
- name: Name the backup  # noqa: run-once[task]
  ansible.builtin.set_fact:
    backup_name: "{{ now(utc=true, fmt='%Y-%m-%d-%H%M%SZ') }}"
  run_once: true

- name: Install age, which a site without daily backups lacks
  rackwright.cluster.packages:
    present: [age]

- name: Find PostgreSQL's primary
  rackwright.cluster.backup_part:
    step: status
  register: backup_status

- name: Save and store each part
  rackwright.cluster.backup:
    site: "{{ rackwright_site }}"
    name: "{{ backup_name }}"
    public_key: "{{ lookup('rackwright.cluster.site', 'backup_public_key') }}"
    statuses: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'backup_status'))) }}"
    parts: "{{ backup_only | default(omit) }}"
    keep: "{{ omit if backup_only is defined else backup_keep | default(14) }}"
  register: backup_result

- name: Say what was stored
  ansible.builtin.debug:
    msg: "{{ backup_name }}: {{ backup_result.saved | join(', ') }}"
  when: backup_result.saved | length > 0 and not ansible_check_mode

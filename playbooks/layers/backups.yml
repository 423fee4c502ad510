---
- name: Daily backups
  hosts: layer_backups
  gather_facts: false
  become: true
  tags: [backups]
  roles:
    - role: backups
      vars:
        backups_public_key: "{{ lookup('rackwright_site', 'backup_public_key') }}"
        backups_in_state: "{{ lookup('rackwright_site', 'metadata_backups') }}"

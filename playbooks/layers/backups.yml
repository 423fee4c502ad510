---
- name: Daily backups
  hosts: layer_backups
  gather_facts: false
  become: true
  tags: [backups]
  roles:
    - role: rackwright.cluster.backups
      vars:
        backups_public_key: "{{ lookup('rackwright.cluster.site', 'backup_public_key') }}"
        backups_in_state: "{{ lookup('rackwright.cluster.site', 'metadata_backups') }}"

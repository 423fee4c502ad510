---
- name: Daily backups
  hosts: layer_backups
  gather_facts: false
  become: true
  tags: [backups]
  roles:
    - role: rackwright.cluster.backups

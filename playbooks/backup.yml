---
# Stores Kubernetes' objects and the databases in the site's state, encrypted: -e backup_keep=30
- name: Backup
  hosts: role_management:&state_in_service
  gather_facts: false
  become: true
  tasks:
    - name: Take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true

    - name: Back up
      ansible.builtin.import_tasks: tasks/back_up.yml

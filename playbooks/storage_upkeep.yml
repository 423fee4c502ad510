---
# Run this on a schedule. It takes no lock, since a migration may take hours and changes no setting.
- name: Snapshots and migration
  hosts: role_scale_owner
  gather_facts: false
  tasks:
    - name: Fetch the host keys
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
        lock: false

    - name: Keep the file system up
      ansible.builtin.import_role:
        name: rackwright.cluster.scale_owner
        tasks_from: upkeep

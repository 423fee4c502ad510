---
- name: Storage Scale clients
  hosts: layer_storage
  gather_facts: false
  become: true
  tags: [storage]
  roles:
    - role: rackwright.cluster.scale

- name: Storage Scale owner
  hosts: role_scale_owner
  gather_facts: false
  tags: [storage]
  roles:
    - role: rackwright.cluster.scale_owner

- name: Storage Scale mount
  hosts: layer_storage
  gather_facts: false
  become: true
  tags: [storage]
  tasks:
    - name: Mount the file system
      ansible.builtin.import_role:
        name: rackwright.cluster.scale
        tasks_from: mount

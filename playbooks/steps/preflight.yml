---
- name: Preflight
  hosts: state_in_service
  gather_facts: false
  become: true
  tags: [always, preflight]
  tasks:
    - name: Check the nodes
      ansible.builtin.import_role:
        name: rackwright.cluster.preflight

    - name: Check the fabrics
      ansible.builtin.import_role:
        name: rackwright.cluster.subnet_manager
        tasks_from: preflight
      when: "'layer_subnet_manager' in group_names"

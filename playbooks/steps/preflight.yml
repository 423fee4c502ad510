---
- name: Preflight
  hosts: state_in_service
  gather_facts: false
  become: true
  tags: [always, preflight]
  tasks:
    - name: Refuse a description that moves a cable  # noqa: run-once[task]
      rackwright.cluster.refuse_recabling:
        site: "{{ rackwright_site }}"
      run_once: true
      when: not allow_recabling | default(false) | bool

    - name: Check the nodes
      ansible.builtin.import_role:
        name: rackwright.cluster.preflight

    - name: Check the fabrics
      ansible.builtin.import_role:
        name: rackwright.cluster.subnet_manager
        tasks_from: preflight
      when: "'layer_subnet_manager' in group_names"

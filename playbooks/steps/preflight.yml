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

    - name: Refuse to take out all of a fabric's subnet managers  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: >-
          Every subnet manager of the {{ rackwright_unmanaged_fabrics | first }} fabric is in maintenance.
          Keep one active, or add an active node to infiniband.subnet_managers.
      run_once: true
      when: rackwright_unmanaged_fabrics | length > 0

    - name: Check the nodes
      ansible.builtin.import_role:
        name: rackwright.cluster.preflight

    - name: Check the fabrics
      ansible.builtin.import_role:
        name: rackwright.cluster.subnet_manager
        tasks_from: preflight
      when: "'layer_subnet_manager' in group_names"

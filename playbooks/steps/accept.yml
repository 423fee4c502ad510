---
- name: Accept them
  hosts: enrol_hosts
  gather_facts: false
  become: true
  tasks:
    # A node joins cordoned. This is for one that had joined before.
    - name: Keep jobs off them
      ansible.builtin.import_tasks: ../tasks/scheduler.yml
      vars:
        scheduler_nodes: "{{ ansible_play_hosts }}"
        scheduler_cause: arrival
        scheduler_state: cordoned

    - name: Validate
      ansible.builtin.import_tasks: ../tasks/validate_nodes.yml
      vars:
        upgrade_validated: "{{ ansible_play_hosts }}"
        upgrade_level: "{{ enrol_level }}"

    - name: Let jobs on
      ansible.builtin.import_tasks: ../tasks/scheduler.yml
      vars:
        scheduler_nodes: "{{ ansible_play_hosts }}"
        scheduler_cause: arrival
        scheduler_state: released

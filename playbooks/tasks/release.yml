---
- name: Validate
  ansible.builtin.import_tasks: validate_nodes.yml

- name: Uncordon
  ansible.builtin.import_tasks: scheduler.yml
  vars:
    scheduler_nodes: "{{ upgrade_nodes }}"
    scheduler_cause: "{{ upgrade_cause }}"
    scheduler_state: released

- name: Note that it has ended
  rackwright.cluster.upgrade_step:
    step: end
    cause: "{{ upgrade_cause }}"

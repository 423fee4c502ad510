---
- name: Validate
  ansible.builtin.import_tasks: validate_nodes.yml

- name: Uncordon
  rackwright.cluster.drain:
    nodes: "{{ upgrade_nodes }}"
    cause: "{{ upgrade_cause }}"
    state: released
  delegate_to: "{{ upgrade_order.lead or inventory_hostname }}"
  run_once: true
  when: upgrade_order.lead != ''

- name: Note that it has ended
  rackwright.cluster.upgrade_step:
    step: end
    cause: "{{ upgrade_cause }}"

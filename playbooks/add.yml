---
# Takes new nodes from the description to a passing validation: -e add_nodes=gpu03,gpu[10-12]
- name: Add nodes
  ansible.builtin.import_playbook: steps/enrol.yml
  vars:
    enrol_step: add
    enrol_nodes: "{{ add_nodes | default('') }}"
    enrol_level: "{{ add_level | default('standard') }}"

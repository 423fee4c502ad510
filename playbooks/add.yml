---
# Takes new nodes from the description to a passing validation: -e add_nodes=gpu03,gpu[10-12]
- name: Add nodes
  ansible.builtin.import_playbook: steps/arrive.yml
  vars:
    arrive_step: add
    arrive_nodes: "{{ add_nodes | default('') }}"
    arrive_level: "{{ add_level | default('standard') }}"

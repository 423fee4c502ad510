---
# ERASES the servers that have taken dead nodes' places, and brings them in: -e replace_nodes=gpu03,gpu[10-12]
- name: Replace nodes
  ansible.builtin.import_playbook: steps/arrive.yml
  vars:
    arrive_step: replace
    arrive_nodes: "{{ replace_nodes | default('') }}"
    arrive_level: "{{ replace_level | default('standard') }}"

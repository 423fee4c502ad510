---
# ERASES the servers that have taken dead nodes' places, and brings them in: -e replace_nodes=gpu03,gpu[10-12]
- name: Replace nodes
  ansible.builtin.import_playbook: steps/enrol.yml
  vars:
    enrol_step: replace
    enrol_nodes: "{{ replace_nodes | default('') }}"
    enrol_level: "{{ replace_level | default('standard') }}"

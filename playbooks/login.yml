---
- name: Preflight
  ansible.builtin.import_playbook: preflight.yml
- name: Login nodes
  ansible.builtin.import_playbook: layers/login.yml

---
- name: Preflight
  ansible.builtin.import_playbook: preflight.yml
- name: Repair
  ansible.builtin.import_playbook: layers/repair.yml

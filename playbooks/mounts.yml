---
- name: Preflight
  ansible.builtin.import_playbook: preflight.yml
- name: File systems
  ansible.builtin.import_playbook: layers/mounts.yml

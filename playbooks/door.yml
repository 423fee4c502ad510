---
- name: Preflight
  ansible.builtin.import_playbook: preflight.yml
- name: Ingress proxy
  ansible.builtin.import_playbook: layers/door.yml

---
- name: Preflight
  ansible.builtin.import_playbook: preflight.yml
- name: Monitoring
  ansible.builtin.import_playbook: layers/monitoring.yml

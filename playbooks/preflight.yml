---
- name: The site's lock
  ansible.builtin.import_playbook: steps/start_run.yml
- name: Preflight
  ansible.builtin.import_playbook: steps/preflight.yml

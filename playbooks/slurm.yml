---
- name: Preflight
  ansible.builtin.import_playbook: preflight.yml
- name: Slurm
  ansible.builtin.import_playbook: layers/slurm.yml

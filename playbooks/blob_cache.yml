---
- name: Preflight
  ansible.builtin.import_playbook: preflight.yml
- name: Rack caches
  ansible.builtin.import_playbook: layers/blob_cache.yml

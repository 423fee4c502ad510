---
# Mounts, pods and clocks come back some time after SSH does.
- name: Validate
  rackwright.cluster.validate:
    site: "{{ rackwright_site }}"
    level: "{{ upgrade_level | default('standard') }}"
    nodes: "{{ upgrade_validated | join(',') }}"
  register: upgrade_validation
  until: upgrade_validation is not failed
  retries: 2
  delay: 20
  run_once: true
  when: upgrade_validated | length > 0 and not ansible_check_mode

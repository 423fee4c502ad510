---
- name: Validate
  when: upgrade_validated | length > 0 and not ansible_check_mode
  run_once: true
  block:
    # Mounts, pods and clocks come back some time after SSH does.
    - name: Validate with no load
      rackwright.cluster.validate:
        site: "{{ rackwright_site }}"
        level: quick
        nodes: "{{ upgrade_validated | join(',') }}"
      register: upgrade_validation
      until: upgrade_validation is not failed
      retries: 2
      delay: 20

    # Only once, or a GPU that fails under load now and then would pass at a later try.
    - name: Validate under load
      rackwright.cluster.validate:
        site: "{{ rackwright_site }}"
        level: "{{ upgrade_level | default('standard') }}"
        nodes: "{{ upgrade_validated | join(',') }}"
      when: upgrade_level | default('standard') != 'quick'

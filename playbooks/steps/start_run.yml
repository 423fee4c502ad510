---
- name: The site's lock
  hosts: state_in_service:layer_switches:role_scale_owner
  gather_facts: false
  tags: [always, preflight]
  tasks:
    - name: Check the secrets and take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true

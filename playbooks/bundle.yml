---
# Serves an air-gap bundle that has been copied to the first management node, or to bundle_host.
- name: The bundle's server
  hosts: "{{ bundle_host | default('role_management[0]') }}"
  gather_facts: false
  become: true
  tags: [bundle]
  pre_tasks:
    - name: Check the secrets and take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true
  roles:
    - role: rackwright.cluster.bundle

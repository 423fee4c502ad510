---
# The first tasks of each play that works on BMCs or Foreman.
- name: Check the secrets and take the site's lock  # noqa: run-once[task]
  rackwright.cluster.start_run:
    site: "{{ rackwright_site }}"
    section: "{{ rackwright_section }}"
    nodes: "{{ rackwright_named | default([]) }}"
  run_once: true

- name: Read the site once for all hosts  # noqa: run-once[task]
  ansible.builtin.set_fact:
    rackwright_provisioning: "{{ lookup('rackwright.cluster.site', 'provisioning') }}"
  run_once: true
  no_log: true

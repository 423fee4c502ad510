---
# A check run that fails if anything differs, so that a scheduler can report it. Give it --check --diff.
- name: Check mode
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Refuse to converge  # noqa: run-once[task]
      ansible.builtin.assert:
        that: ansible_check_mode
        fail_msg: Run this playbook with --check.
        quiet: true
      run_once: true

- name: The site
  ansible.builtin.import_playbook: ../site.yml

- name: Drift
  hosts: all
  gather_facts: false
  tags: [always]
  tasks:
    - name: Fail where a converge would change something
      rackwright.cluster.drift:

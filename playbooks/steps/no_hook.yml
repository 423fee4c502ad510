---
# site.yml imports this in place of a hook that it has not found.
- name: No hook
  hosts: state_in_service
  gather_facts: false
  tags: [always]
  tasks:
    - name: Refuse to pass over a hook  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: >-
          {{ rackwright_site }}/hooks/{{ rackwright_hook }}.yml was not run, since this inventory is a copy of the site's.
          In AWX, run `rackwright awx apply` again. Elsewhere, add -e rackwright_site={{ rackwright_site }}
      when: (rackwright_site ~ '/hooks/' ~ rackwright_hook ~ '.yml') is exists
      run_once: true

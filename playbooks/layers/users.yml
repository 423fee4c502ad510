---
# Records who is in which team. The layers after it give users their keys and homes, and take them away.
- name: Users
  hosts: state_in_service
  gather_facts: false
  become: true
  tags: [people]
  tasks:
    - name: Take names and groups from the directory
      ansible.builtin.include_role:
        name: rackwright.cluster.directory
        apply: {tags: [people]}
      when: directory_servers is defined

    - name: Record who is in which team  # noqa: run-once[task]
      rackwright.cluster.record_users:
        site: "{{ rackwright_site }}"
      run_once: true

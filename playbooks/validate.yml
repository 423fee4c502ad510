---
# `pytest validation/` for AWX, which runs only playbooks: -e validate_level=standard -e validate_nodes=gpu03
- name: Validation
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Hold the cluster to its description
      rackwright.cluster.validate:
        site: "{{ rackwright_site }}"
        level: "{{ validate_level | default('quick') }}"
        scope: "{{ validate_scope | default('all') }}"
        nodes: "{{ validate_nodes | default('') }}"
        report_dir: "{{ validate_report_dir | default('') }}"
      register: validate_result

    - name: Show the verdict
      ansible.builtin.debug:
        msg: "{{ validate_result.msg }}"

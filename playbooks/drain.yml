---
# Takes nodes out of service, and waits for their jobs: -e drain_nodes=gpu03 -e 'drain_reason="a fan is loud"'
- name: Drain nodes
  hosts: state_in_service[0]
  gather_facts: false
  become: true
  tasks:
    - name: Fetch the hosts' keys
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
        lock: false

    - name: Check the names
      rackwright.cluster.named_nodes:
        site: "{{ rackwright_site }}"
        step: drain
        nodes: "{{ drain_nodes | default('') }}"
      register: drain_named

    - name: Ask for the reason
      ansible.builtin.assert:
        that: drain_reason | default('') | string | trim | length > 0
        fail_msg: Say why, for whoever finds the node out of service. Give -e 'drain_reason="a fan is loud"'
        quiet: true

    - name: Drain
      ansible.builtin.import_tasks: tasks/scheduler.yml
      vars:
        scheduler_nodes: "{{ drain_named.names }}"
        scheduler_cause: "operator: {{ drain_reason | string | split | join(' ') | truncate(200) }} ({{ drain_named.operator }})"
        scheduler_state: "{{ 'emptied' if drain_wait_minutes | default(1440) | int > 0 else 'cordoned' }}"
        scheduler_wait_minutes: "{{ drain_wait_minutes | default(1440) }}"

---
# Returns nodes that an operator has drained: -e resume_nodes=gpu03
- name: Resume nodes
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
        step: resume
        nodes: "{{ resume_nodes | default('') }}"
      register: resume_named

    - name: Resume
      ansible.builtin.import_tasks: tasks/scheduler.yml
      vars:
        scheduler_nodes: "{{ resume_named.names }}"
        scheduler_cause: operator
        scheduler_state: released

---
# Takes nodes whose state is `retired` out of the cluster, once their jobs have ended: -e retire_nodes=gpu03
- name: Empty the nodes
  hosts: state_in_service
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true

    - name: Check the names  # noqa: run-once[task]
      rackwright.cluster.named_nodes:
        site: "{{ rackwright_site }}"
        step: retire
        nodes: "{{ retire_nodes | default('') }}"
      register: retire_named
      run_once: true

    - name: Wait for their jobs
      ansible.builtin.import_tasks: tasks/scheduler.yml
      vars:
        scheduler_nodes: "{{ retire_named.names }}"
        scheduler_cause: retired
        scheduler_state: emptied
        scheduler_wait_minutes: "{{ retire_wait_minutes | default(1440) }}"

    - name: Reach them, though the inventory no longer has them
      ansible.builtin.add_host:
        name: "{{ item.key }}"
        groups: retire_hosts
        ansible_host: "{{ item.value }}"
      loop: "{{ retire_named.addresses | dict2items }}"
      changed_when: false

- name: Stop the nodes that still run
  hosts: retire_hosts
  gather_facts: false
  become: true
  ignore_unreachable: true  # A node is often retired because it is dead.
  tasks:
    - name: Wait until no process uses a GPU
      rackwright.cluster.upgrade_step:
        step: idle
      register: retire_idle
      until: not retire_idle.busy | default(false)
      retries: "{{ retire_wait_minutes | default(1440) }}"
      delay: 0

    - name: Leave Slurm
      rackwright.cluster.slurm_node:
        step: leave

    - name: Leave Kubernetes
      rackwright.cluster.kubeadm:
        step: leave
      register: retire_left

# Their kubelets have stopped, so none registers again.
- name: Delete the nodes from Kubernetes
  hosts: state_in_service
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Stop if one of them may still run a job  # noqa: run-once[task]
      ansible.builtin.assert:
        that: >-
          groups.retire_hosts | map('extract', hostvars) | map(attribute='retire_left', default={'failed': true})
          | selectattr('unreachable', 'undefined') | select('failed') | list == []
        fail_msg: A node has not left its scheduler. Fix what its failed task says, or switch it off, and run this again.
        quiet: true
      run_once: true

    - name: Delete them
      ansible.builtin.import_tasks: tasks/scheduler.yml
      vars:
        scheduler_nodes: "{{ retire_named.names }}"
        scheduler_cause: retired
        scheduler_state: deleted

- name: Converge, and take the nodes out of Storage Scale
  ansible.builtin.import_playbook: ../site.yml
- name: Partitions
  ansible.builtin.import_playbook: steps/partitions.yml

---
# Brings scheduler_nodes to scheduler_state, for scheduler_cause. The module `drain` lists the states.
# Each try waits a minute for the jobs. Each scheduler passes over the nodes that it lacks. scheduler_only names one.
- name: "Have Kubernetes' nodes {{ scheduler_state }}"
  rackwright.cluster.drain:
    nodes: "{{ scheduler_nodes }}"
    cause: "{{ scheduler_cause }}"
    state: "{{ scheduler_state }}"
  register: scheduler_drain
  until: scheduler_drain.jobs | default([]) | length == 0
  retries: "{{ scheduler_wait_minutes | default(1) }}"
  delay: 0
  vars:
    scheduler_servers: "{{ groups.layer_kubernetes | select('in', groups.role_management | default([])) }}"
  delegate_to: "{{ scheduler_servers | first | default(inventory_hostname) }}"
  run_once: true
  when: scheduler_servers | length > 0 and scheduler_nodes | length > 0 and scheduler_only | default('kubernetes') == 'kubernetes'

- name: "Have Slurm's nodes {{ scheduler_state }}"
  rackwright.cluster.slurm_drain:
    nodes: "{{ scheduler_nodes }}"
    cause: "{{ scheduler_cause }}"
    state: "{{ scheduler_state }}"
  register: scheduler_drain
  until: scheduler_drain.jobs | default([]) | length == 0
  retries: "{{ scheduler_wait_minutes | default(1) }}"
  delay: 0
  delegate_to: "{{ groups.role_slurm_controller | first | default(inventory_hostname) }}"
  run_once: true
  when: groups.role_slurm_controller | length > 0 and scheduler_nodes | length > 0 and scheduler_only | default('slurm') == 'slurm'

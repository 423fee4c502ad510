---
# Each try waits for a minute.
- name: Cordon, wait for the jobs to end, and evict what can move
  rackwright.cluster.drain:
    nodes: "{{ upgrade_nodes }}"
    cause: "{{ upgrade_cause }}"
  register: upgrade_drain
  until: upgrade_drain.jobs | default([]) | length == 0
  retries: "{{ upgrade_wait_minutes | default(1440) }}"
  delay: 0
  delegate_to: "{{ upgrade_order.lead or inventory_hostname }}"
  run_once: true
  when: upgrade_order.lead != '' and upgrade_nodes | length > 0

- name: Wait until no process uses a GPU
  rackwright.cluster.upgrade_step:
    step: idle
  register: upgrade_idle
  until: not upgrade_idle.busy | default(false)
  retries: "{{ upgrade_wait_minutes | default(1440) }}"
  delay: 0
  when: inventory_hostname in upgrade_nodes

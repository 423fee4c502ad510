---
- name: Cordon, wait for the jobs to end, and evict what can move
  ansible.builtin.import_tasks: scheduler.yml
  vars:
    scheduler_nodes: "{{ upgrade_nodes }}"
    scheduler_cause: "{{ upgrade_cause }}"
    scheduler_state: drained
    scheduler_wait_minutes: "{{ upgrade_wait_minutes | default(1440) }}"

# Each try waits for a minute.
- name: Wait until no process uses a GPU
  rackwright.cluster.upgrade_step:
    step: idle
  register: upgrade_idle
  until: not upgrade_idle.busy | default(false)
  retries: "{{ upgrade_wait_minutes | default(1440) }}"
  delay: 0
  when: inventory_hostname in upgrade_nodes

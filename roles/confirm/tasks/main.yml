---
- name: Close the shared connection, which would go on working after a lock-out
  ansible.builtin.meta: reset_connection

- name: Reach the node, which undoes the change if this fails
  ansible.builtin.wait_for_connection:
    timeout: "{{ confirm_seconds | int * 3 // 4 }}"

- name: Keep the change
  rackwright.cluster.confirm:
    name: "{{ confirm_name }}"

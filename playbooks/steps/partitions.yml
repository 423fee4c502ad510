---
- name: Partitions
  hosts: layer_subnet_manager
  gather_facts: false
  become: true
  tasks:
    - name: Let the new ports in, and drop those that are gone
      rackwright.cluster.partitions:
        fabric: "{{ item.name }}"
        nodes: "{{ partitions_nodes | default([]) }}"
      loop: "{{ subnet_manager_fabrics }}"
      loop_control: {label: "{{ item.name }}"}

---
- name: BMCs
  hosts: layer_bmc
  gather_facts: false
  tags: [bmc]
  pre_tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/out_of_band.yml
      vars:
        rackwright_section: bmc
        rackwright_named: "{{ bmc_accept_certificate | default([]) }}"
  roles:
    - role: rackwright.cluster.bmc

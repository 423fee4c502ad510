---
# -e power_nodes=gpu01,gpu02 -e bmc_power=cycle -e bmc_boot=bios
- name: Power and boot device
  hosts: "{{ power_nodes | default('localhost') }}"
  gather_facts: false
  pre_tasks:
    - name: Refuse to guess
      ansible.builtin.assert:
        that:
          - power_nodes is defined
          - bmc_power is defined or bmc_boot is defined
        fail_msg: Name the nodes in power_nodes, and set bmc_power, bmc_boot or both.
        quiet: true

    # It refuses a group or a pattern, which could switch off more than was meant.
    - name: Begin
      ansible.builtin.import_tasks: tasks/out_of_band.yml
      vars:
        rackwright_section: bmc
        rackwright_named: "{{ power_nodes }}"
  roles:
    - role: rackwright.cluster.bmc

---
# A factory BMC gets its address from Foreman, so Foreman comes first.
- name: Foreman
  ansible.builtin.import_playbook: foreman.yml
- name: BMCs
  ansible.builtin.import_playbook: bmc.yml

- name: Operating systems
  hosts: state_in_service
  gather_facts: false
  tags: [install]
  roles:
    - role: rackwright.cluster.provision

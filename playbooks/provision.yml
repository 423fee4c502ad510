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
      vars:
        provision_fqdn: "{{ rackwright_host.fqdn }}"
        provision_address: "{{ rackwright_host.addresses.management }}"
        provision_foreman_url: "{{ foreman_config_url }}"
        provision_foreman_user: "{{ foreman_config_user }}"
        provision_foreman_password: "{{ rackwright_provisioning.foreman_password }}"
        provision_foreman_ca_file: "{{ rackwright_provisioning.ca_file }}"
        provision_bmc_password: "{{ rackwright_provisioning.bmc_password }}"

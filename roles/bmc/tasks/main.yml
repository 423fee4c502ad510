---
- name: Set the BMC
  rackwright.cluster.bmc:
    name: "{{ bmc_name }}"
    address: "{{ bmc_address }}"
    protocol: "{{ bmc_protocol }}"
    user: "{{ bmc_user }}"
    password: "{{ bmc_password }}"
    delivered_password: "{{ bmc_delivered_password }}"
    state_url: "{{ bmc_state_url }}"
    accept_certificate: "{{ bmc_accept_certificate }}"
    wait_s: "{{ bmc_wait_s }}"
    power: "{{ bmc_power | default(omit) }}"
    boot: "{{ bmc_boot | default(omit) }}"

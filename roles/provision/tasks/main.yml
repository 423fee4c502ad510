---
- name: Install the host if it is new, or named for it
  rackwright.cluster.install_os:
    url: "{{ provision_foreman_url }}"
    user: "{{ provision_foreman_user }}"
    password: "{{ provision_foreman_password }}"
    ca_file: "{{ provision_foreman_ca_file }}"
    name: "{{ provision_name }}"
    fqdn: "{{ provision_fqdn }}"
    address: "{{ provision_address }}"
    state_url: "{{ provision_state_url }}"
    bmc_address: "{{ provision_bmc_address }}"
    bmc_protocol: "{{ provision_bmc_protocol }}"
    bmc_user: "{{ provision_bmc_user }}"
    bmc_accept_certificate: "{{ provision_bmc_accept_certificate }}"
    bmc_password: "{{ provision_bmc_password }}"
    timeout_s: "{{ provision_timeout_s }}"
    reinstall: "{{ provision_reinstall }}"
  throttle: "{{ provision_batch }}"
  register: provision_result

- name: Log in to it
  ansible.builtin.wait_for_connection:
    timeout: 300
  become: true
  when: provision_result.changed and not ansible_check_mode

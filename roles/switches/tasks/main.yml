---
- name: Back up the switch, and send it what differs
  rackwright.cluster.mlnxos:
    name: "{{ switches_name }}"
    address: "{{ switches_address }}"
    port: "{{ switches_port }}"
    user: "{{ switches_user }}"
    password: "{{ switches_password }}"
    known_hosts: "{{ switches_known_hosts }}"
    ntp_servers: "{{ switches_ntp_servers }}"
    syslog_servers: "{{ switches_syslog_servers }}"
    split_ports: "{{ switches_split_ports }}"
    embedded_sm_off: "{{ switches_embedded_sm_off }}"
    backup_url: "{{ switches_backup_url }}"
    disrupt: "{{ switches_disrupt }}"
  register: switches_result
  # The module needs the controller's own Python, which has Rackwright and netmiko.
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  vars:
    rackwright_site: "{{ playbook_dir }}/../../inventory/lab"
  roles:
    - role: rackwright.cluster.foreman_server
      vars:
        foreman_server_name: admin01.lab.test
        foreman_server_address: 10.77.0.41
        foreman_server_interface: eth0
        foreman_server_relayed: {bmc: {network: 10.77.3.0, mask: 255.255.255.0}}
        foreman_server_password: scenario-password
        foreman_server_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
        foreman_server_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"

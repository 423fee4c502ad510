---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.ethernet
      vars:
        ethernet_connections:
          - {name: management, ports: [eth0], address: 10.77.0.41/24, gateway: 10.77.0.1}
          - {name: data, ports: [eth1], address: 10.77.1.41/24, mtu: 9000}

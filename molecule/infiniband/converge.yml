---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.infiniband
      vars:
        infiniband_address: 10.77.2.41/24
        infiniband_ports:
          - {use: compute, pci: "0000:18:00.0"}
          - {use: compute, device: mlx5_3}
          - {use: storage, pci: "0000:29:00.0"}

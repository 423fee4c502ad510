---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  vars:
    rackwright_site: "{{ playbook_dir }}/../../inventory/lab"
  roles:
    - role: rackwright.cluster.subnet_manager
      vars:
        subnet_manager_m_key: "{{ lookup('rackwright.cluster.site', 'infiniband_m_key') }}"
        subnet_manager_peers: [mgmt01, mgmt02, spare01]
        subnet_manager_fabrics:
          - {name: compute, adapter: {device: mlx5_0}, priority: 1, routing_engine: ftree}
        subnet_manager_partitions:
          - {name: pair, pkey: 5, full: [gpu01], limited: [mgmt01]}

---
- name: InfiniBand hosts
  hosts: layer_infiniband
  gather_facts: false
  become: true
  tags: [infiniband]
  roles:
    - role: rackwright.cluster.rdma_names
    - role: rackwright.cluster.infiniband

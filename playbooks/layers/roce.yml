---
- name: RoCE
  hosts: layer_roce
  gather_facts: false
  become: true
  tags: [roce]
  roles:
    - role: rackwright.cluster.rdma_names
    - role: rackwright.cluster.roce

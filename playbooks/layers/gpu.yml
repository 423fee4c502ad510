---
- name: GPUs
  hosts: layer_gpu
  gather_facts: false
  become: true
  tags: [gpu]
  roles:
    - role: rackwright.cluster.gpu

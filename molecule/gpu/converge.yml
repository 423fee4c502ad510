---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.gpu
      vars:
        gpu_driver_version: 580.105.08
        gpu_architecture: hopper
        gpu_peermem: true
        gpu_mig:
          - {gpu: 2, instances: [2g.20gb, 4g.40gb]}

---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.scratch
      vars:
        scratch_disks: [/dev/nvme1n1]
        scratch_mount: /scratch

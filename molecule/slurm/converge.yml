---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.mounts
      vars:
        mounts_file_systems: [{path: /pool, type: tmpfs, source: tmpfs, options: [mode=755]}]
    - role: rackwright.cluster.login
    - role: rackwright.cluster.slurm
      vars:
        slurm_cluster: alone
        slurm_controllers: {spare01: 127.0.0.1}
        slurm_database: spare01
        slurm_database_address: 127.0.0.1
        slurm_munge_key: a key that only this test's one node has
        slurm_mount: /pool
        slurm_members: [spare01]
        slurm_admins: [ops]
        slurm_node: {sockets: 1, cores_per_socket: 1, gpus: 0}
        slurm_layout:
          nodes: [{NodeName: spare01, NodeAddr: 127.0.0.1, RealMemory: 512}]
          partitions: [{PartitionName: all, Nodes: spare01, Default: "YES"}]
          switches: []
          gpu_types: {}

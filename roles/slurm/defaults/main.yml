---
slurm_node: {}
slurm_other_mounts: []
slurm_folders: []
slurm_homes: []
slurm_teams: []
slurm_admins: []
slurm_maintenance: []
slurm_environment: {}
slurm_checks_gpus: true
slurm_pyxis: false
slurm_settings: {}
slurm_cgroup_settings: {}
slurm_partition_settings: {}
slurm_database_settings: {}
slurm_client_packages: [munge, slurm-client]
slurm_node_packages: [libpam-slurm-adopt, procps, slurmd]
slurm_controller_packages: [slurmctld]
slurm_database_packages: [mariadb-server, slurmdbd]

---
argument_specs:
  main:
    short_description: Slurm from the distribution, with standby controllers, accounting, quotas and confined jobs
    options:
      slurm_cluster: {type: str, required: true, description: Its ClusterName.}
      slurm_controllers: {type: dict, required: true, description: Each controller's address by its name. The primary comes first.}
      slurm_database: {type: str, required: true, description: The host that runs slurmdbd and MariaDB.}
      slurm_database_address: {type: str, required: true, description: Its address.}
      slurm_munge_key: {type: str, required: true, no_log: true, description: From 32 to 1024 random characters.}
      slurm_layout:
        type: dict
        required: true
        description: The `nodes`, `partitions` and `switches`, each a list of mappings in Slurm's words, and `gpu_types` by partition.
      slurm_members: {type: list, elements: str, required: true, description: The nodes that run jobs.}
      slurm_mount: {type: path, required: true, description: The shared file system. The controllers' state is in rackwright-slurm/ there.}
      slurm_node: {type: dict, default: {}, description: "On a node that runs jobs: its `sockets`, `cores_per_socket`, `gpus` and `gpu_type`."}
      slurm_other_mounts: {type: list, elements: str, default: [], description: Further mount points without which no job starts.}
      slurm_folders: {type: list, elements: dict, default: [], description: "The teams' folders, as the module folders takes them."}
      slurm_homes: {type: list, elements: dict, default: [], description: "The users' homes, in the same form."}
      slurm_teams: {type: list, elements: dict, default: [], description: "The accounts, as the module slurm_teams takes them."}
      slurm_admins: {type: list, elements: str, default: [], description: "Who may log in to a node with no job, beside root and the group sudo."}
      slurm_maintenance: {type: list, elements: str, default: [], description: The nodes to keep drained.}
      slurm_environment: {type: dict, default: {}, description: Variables for every job.}
      slurm_checks_gpus: {type: bool, default: true, description: The prolog keeps jobs off a node with a failed GPU.}
      slurm_pyxis: {type: bool, default: false, description: Install Enroot and Pyxis from the node's package sources.}
      slurm_settings: {type: dict, default: {}, description: Lines of slurm.conf. Each replaces ours of the same spelling.}
      slurm_cgroup_settings: {type: dict, default: {}, description: The same for cgroup.conf.}
      slurm_partition_settings: {type: dict, default: {}, description: "Further settings by partition, such as {dgx-h100: {MaxTime: 7-0}}."}
      slurm_database_settings: {type: dict, default: {}, description: The same as slurm_settings for slurmdbd.conf.}
      slurm_client_packages: {type: list, elements: str, default: [munge, slurm-client], description: Packages for every host.}
      slurm_node_packages: {type: list, elements: str, default: [libpam-slurm-adopt, procps, slurmd], description: Those for a node that runs jobs.}
      slurm_controller_packages: {type: list, elements: str, default: [slurmctld], description: Those for a controller.}
      slurm_database_packages: {type: list, elements: str, default: [mariadb-server, slurmdbd], description: Those for the database's host.}

---
argument_specs:
  main:
    short_description: A daily, encrypted backup of Kubernetes' objects and the databases, to the shared file system
    options:
      backups_mount: {type: path, required: true, description: The shared file system. The backups go to rackwright-backups/ there.}
      backups_parts: {type: list, elements: str, required: true, description: C(kubernetes) and C(slurm) and the names of PostgreSQL's databases.}
      backups_slurm_node: {type: str, default: "", description: The host that has Slurm's database and saves the part slurm.}
      backups_public_key: {type: str, required: true, no_log: true, description: The SSH public key for which age encrypts.}
      backups_keep_days: {type: int, default: 14, description: How many days' backups of each part are kept.}
      backups_in_state:
        type: list
        elements: str
        default: []
        description: The names of the backups of metadata that are kept elsewhere. The files that they list are not collected.
      backups_packages: {type: list, elements: str, default: [age], description: Packages to install.}

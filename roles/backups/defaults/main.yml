---
backups_keep_days: 14
backups_in_state: []
backups_slurm_node: ""
backups_packages: [age]

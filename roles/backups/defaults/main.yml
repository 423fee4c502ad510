---
backups_keep_days: 14
backups_in_state: []
backups_packages: [age]

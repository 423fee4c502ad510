---
login_packages: [git, python3-venv]
login_cpu_cores: 4
login_memory_percent: 20
login_tasks: 4096
login_kubectl_version: ""
login_kubectl_checksums: {}
login_kubectl_mirror: ""
login_conda_mirror: ""

---
argument_specs:
  main:
    short_description: Limits for each user of a login node, Git, venv and kubectl
    options:
      login_packages: {type: list, elements: str, default: [git, python3-venv], description: Packages for users. rwmeta needs these two.}
      login_cpu_cores: {type: int, default: 4, description: How many cores' time one user's processes get.}
      login_memory_percent: {type: int, default: 20, description: The part of the node's memory that they get.}
      login_tasks: {type: int, default: 4096, description: The most processes and threads of one user.}
      login_kubectl_version: {type: str, default: "", description: The release of Kubernetes. With none there is no kubectl.}
      login_kubectl_checksums: {type: dict, default: {}, description: The SHA-256 of each program of a release that is not pinned.}
      login_kubectl_mirror: {type: str, default: "", description: A mirror of the Kubernetes project's downloads.}
      login_conda_mirror: {type: str, default: "", description: A mirror of conda-forge for the controller.}

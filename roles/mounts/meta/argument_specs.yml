---
argument_specs:
  main:
    short_description: Network file systems, mounted at each boot as soon as their servers answer
    options:
      mounts_file_systems:
        type: list
        elements: dict
        required: true
        description: What to mount. A change to one that is there waits for a reboot.
        options:
          path: {type: str, required: true, description: The mount point.}
          type: {type: str, required: true, description: Such as nfs or lustre.}
          source: {type: str, required: true, description: Such as SERVER:/PATH.}
          options: {type: list, elements: str, description: Those of mount.}
      mounts_hold_kubelet: {type: bool, default: false, description: The kubelet starts only when all are mounted.}
      mounts_nfs_packages: {type: list, elements: str, default: [nfs-common], description: Packages to install for NFS.}

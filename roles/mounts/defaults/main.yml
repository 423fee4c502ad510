---
mounts_hold_kubelet: false
mounts_nfs_packages: [nfs-common]

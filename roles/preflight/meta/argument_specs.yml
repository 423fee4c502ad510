---
argument_specs:
  main:
    short_description: Refuse a node that must not be converged, and change nothing
    options:
      preflight_layers: {type: list, elements: str, default: [], description: The layers that will be built on the node.}
      preflight_takeover: {type: list, elements: str, default: [], description: The layers in which foreign work may be replaced.}
      preflight_ports: {type: list, elements: str, default: [], description: The Ethernet ports that must exist.}
      preflight_gpu_limits: {type: list, elements: dict, description: The kernels and systems that the site's versions rule out.}
      preflight_minio_drives: {type: int, description: The number of drives in the whole MinIO pool.}
      preflight_kubernetes_identity: {type: dict, description: What cannot change once the node has joined Kubernetes.}
      preflight_scheduler: {type: str, choices: [kubernetes, slurm], description: The one that is to run this node's jobs.}

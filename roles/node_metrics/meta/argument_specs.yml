---
argument_specs:
  main:
    short_description: The node exporter on port 9100, with GPU faults and Storage Scale's state among its metrics
    options:
      node_metrics_address: {type: str, required: true, description: Where the exporter listens.}
      node_metrics_gpus: {type: int, default: 0, description: How many GPUs the node should have.}
      node_metrics_adapters: {type: dict, default: {}, description: The InfiniBand ports that should be active by name. See infiniband_ports.}
      node_metrics_fabrics:
        type: dict
        default: {}
        description: "The fabrics that it watches by name: its port, and the planned switches and links between them."
      node_metrics_mount: {type: str, default: "", description: Where the shared file system should be mounted.}
      node_metrics_scale: {type: bool, default: false, description: Ask Storage Scale for its state.}
      node_metrics_scale_rdma: {type: bool, default: false, description: Storage Scale should use RDMA.}
      node_metrics_packages: {type: list, elements: str, default: [prometheus-node-exporter], description: Packages to install.}

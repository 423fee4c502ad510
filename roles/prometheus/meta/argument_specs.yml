---
argument_specs:
  main:
    short_description: Prometheus and Alertmanager on loopback, and the service that cordons nodes
    options:
      prometheus_address: {type: str, required: true, description: Where this Alertmanager listens to its peers.}
      prometheus_peers: {type: list, elements: str, default: [], description: The addresses of all Alertmanagers.}
      prometheus_targets: {type: dict, required: true, description: "For each job, each node's HOST:PORT by its name."}
      prometheus_minio: {type: dict, default: {}, no_log: true, description: The token and ca_certificate of the job minio.}
      prometheus_retention_days: {type: int, default: 30, description: How long samples are kept.}
      prometheus_retention_gib: {type: int, default: 50, description: How much room they may take.}
      prometheus_manual_url: {type: str, default: docs, description: The folder to whose fault-codes.md alerts link.}
      prometheus_receiver: {type: dict, default: {}, no_log: true, description: "A receiver of Alertmanager, without its name."}
      prometheus_more_rules: {type: list, elements: dict, default: [], description: Further groups of rules.}
      prometheus_kubernetes: {type: bool, default: false, description: This node is a control plane.}
      prometheus_cordon_limit: {type: int, default: 0, description: The most GPU nodes that it cordons for faults.}
      prometheus_slurm_watchers: {type: list, elements: str, default: [], description: The hosts that watch Slurm and drain its nodes.}
      prometheus_drain_limit: {type: int, default: 0, description: The most GPU nodes that they drain for faults.}
      prometheus_repairs:
        type: bool
        default: false
        description: "Whether a repair service takes faulty nodes. More faults then cordon a node, and their alerts wait for the service."
      prometheus_packages:
        type: list
        elements: str
        default: [prometheus, prometheus-alertmanager, prometheus-blackbox-exporter]
        description: Packages to install.
      prometheus_labels: {type: dict, default: {}, description: By node the further labels of its node exporter's series.}

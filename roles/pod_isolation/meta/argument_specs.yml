---
argument_specs:
  main:
    short_description: Enforces the teams' network policies with nftables, on the routed pod network
    options:
      pod_isolation_cidr: {type: str, required: true, description: The pod network.}
      pod_isolation_subnet: {type: str, required: true, description: This node's part of it.}
      pod_isolation_proxies: {type: list, elements: str, required: true, description: The addresses from which served models are queried.}
      pod_isolation_control_plane: {type: str, required: true, description: A control plane that is in the cluster.}

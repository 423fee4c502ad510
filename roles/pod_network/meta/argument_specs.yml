---
argument_specs:
  main:
    short_description: A routed pod network with no overlay, from the reference CNI plugins and BIRD
    options:
      pod_network_cidr: {type: str, required: true, description: The whole pod network.}
      pod_network_subnet: {type: str, required: true, description: This node's part of it.}
      pod_network_nodes: {type: str, required: true, description: The subnet of the route reflectors.}
      pod_network_address: {type: str, required: true, description: This node's address there.}
      pod_network_reflectors: {type: list, elements: str, required: true, description: The addresses of the route reflectors.}
      pod_network_reflected: {type: bool, default: true, description: This node is in the reflectors' subnet.}
      pod_network_routers: {type: list, elements: str, default: [], description: The routers to which this node announces its pods by eBGP.}
      pod_network_asn: {type: int, default: 64512, description: The autonomous system of all nodes.}
      pod_network_mtu: {type: int, default: 1500, description: That of the nodes' subnet.}
      pod_network_packages:
        {type: list, elements: str, default: [bird2, containernetworking-plugins, nftables], description: Packages to install.}

---
pod_network_asn: 64512
pod_network_routers: []
pod_network_reflected: true
pod_network_mtu: 1500
pod_network_packages: [bird2, containernetworking-plugins, nftables]

---
kubernetes_names: []
kubernetes_absent: []
kubernetes_cordoned: {}
kubernetes_labels: {}
kubernetes_reserved_gib: 8
kubernetes_kubelet_settings: {}
kubernetes_proxy_settings: {}
kubernetes_api_server_args: {}
kubernetes_api_server_volumes: []
kubernetes_api_server_files: []
kubernetes_mount: ""
kubernetes_folders: []
kubernetes_homes: []
kubernetes_issuers: []
kubernetes_closed: []
kubernetes_node_networks: []
kubernetes_closed_ports: [22, 111, 179, 1191, 2049, 2379, 2380, 2381, 2479, 2480, 5001, 8008, 9094, 9100, 9400, 10250]
kubernetes_checksums: {}
kubernetes_mirror: ""
kubernetes_conda_mirror: ""
kubernetes_node_packages: [conntrack, ethtool, nftables, openssl]
kubernetes_control_packages: [curl, keepalived, procps]

---
argument_specs:
  main:
    short_description: Kubernetes by kubeadm, with its control planes behind one address
    options:
      kubernetes_version: {type: str, required: true, description: One that downloads.json or kubernetes_checksums pins.}
      kubernetes_checksums: {type: dict, default: {}, description: "The SHA-256 of the Kubernetes project's kubeadm, kubelet and kubectl, by name."}
      kubernetes_mirror: {type: str, default: "", description: Where the controller fetches those. By default from the project.}
      kubernetes_address: {type: str, required: true, description: The address that moves among the control planes.}
      kubernetes_names: {type: list, elements: str, default: [], description: Further names for the API's certificate.}
      kubernetes_control_planes: {type: dict, required: true, description: Each one's inventory name with its address.}
      kubernetes_absent: {type: list, elements: str, default: [], description: The control planes that are in maintenance.}
      kubernetes_node_address: {type: str, required: true, description: This node's address.}
      kubernetes_pod_cidr: {type: str, required: true, description: The pod network.}
      kubernetes_pod_subnet: {type: str, required: true, description: This node's part of it.}
      kubernetes_service_cidr: {type: str, required: true, description: The service network.}
      kubernetes_etcd_image: {type: str, required: true, description: As REGISTRY/PATH/etcd:TAG.}
      kubernetes_secrets:
        type: dict
        required: true
        no_log: true
        description: >-
          ca, etcd_ca and front_proxy_ca, each a certificate and its key in PEM; service_account_key in PEM; and
          encryption_key, any long random text. Only a control plane gets the keys, when it joins.
      kubernetes_cordoned: {type: dict, default: {}, description: The nodes that take no job. Each has the state C(maintenance) or C(retired).}
      kubernetes_labels: {type: dict, default: {}, description: This node's labels.}
      kubernetes_reserved_gib: {type: int, default: 8, description: Memory that pods cannot have.}
      kubernetes_kubelet_settings: {type: dict, default: {}, description: Of KubeletConfiguration. A key's first dot goes one level down.}
      kubernetes_proxy_settings: {type: dict, default: {}, description: The same of KubeProxyConfiguration. They are read only when the cluster is made.}
      kubernetes_api_server_args: {type: dict, default: {}, description: Further options of kube-apiserver. Their names have no leading dashes.}
      kubernetes_api_server_volumes: {type: list, elements: dict, default: [], description: Folders to mount in it as kubeadm's extraVolumes lists them.}
      kubernetes_api_server_files: {type: list, elements: dict, default: [], description: Files for the control planes as the module config takes them.}
      kubernetes_mount: {type: str, default: "", description: The shared file system.}
      kubernetes_folders: {type: list, elements: dict, default: [], description: Folders to make there as the module folders takes them.}
      kubernetes_homes: {type: list, elements: dict, default: [], description: Users' folders in the same form.}
      kubernetes_issuers: {type: list, elements: dict, default: [], description: OIDC providers as AuthenticationConfiguration lists them under jwt.}
      kubernetes_closed: {type: list, elements: str, default: [], description: Networks and addresses that pods must not reach.}
      kubernetes_node_networks: {type: list, elements: str, default: [], description: The networks in which the next ports are closed to pods.}
      kubernetes_closed_ports:
        type: list
        elements: int
        default: [22, 111, 179, 1191, 2049, 2379, 2380, 2381, 2479, 2480, 5001, 8008, 9094, 9100, 9400, 10250]
        description: By default SSH, NFS, BGP, Storage Scale, etcd and the kubelet, which all trust a node's address or are only for nodes.
      kubernetes_conda_mirror: {type: str, default: "", description: Where the controller fetches what downloads.json pins. By default conda-forge.}
      kubernetes_node_packages: {type: list, elements: str, default: [conntrack, ethtool, nftables, openssl], description: Packages for every node.}
      kubernetes_control_packages:
        {type: list, elements: str, default: [curl, keepalived, procps], description: Packages for the control planes.}

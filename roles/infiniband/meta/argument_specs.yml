---
argument_specs:
  main:
    short_description: A host's InfiniBand drivers, node descriptions, IPoIB, and NCCL and UCX settings
    options:
      infiniband_ports:
        type: list
        elements: dict
        required: true
        description: The InfiniBand ports, with the compute ones in rail order.
        options:
          use: {type: str, required: true, choices: [compute, storage], description: Only compute ports carry training traffic.}
          pci: {type: str, description: The adapter's PCI address. It outranks the next two.}
          guid: {type: str, description: The adapter's node GUID.}
          device: {type: str, description: The adapter's name in Linux.}
          port: {type: int, description: The adapter's port. By default 1.}
        required_one_of: [[pci, guid, device]]
      infiniband_host: {type: str, description: The name in the node descriptions. By default the inventory's.}
      infiniband_driver: {type: str, default: inbox, choices: [inbox, doca-ofed], description: The software to install.}
      infiniband_ofed_version: {type: str, default: "", description: DOCA-OFED's release. By default the newest at its installation.}
      infiniband_address: {type: str, default: "", description: The IPoIB address and prefix length. With none there is no IPoIB.}
      infiniband_mtu: {type: int, default: 2044, description: The MTU of IPoIB.}
      infiniband_packages:
        type: list
        elements: str
        default: [rdma-core, ibverbs-providers, ibverbs-utils, infiniband-diags]
        description: The packages of the inbox stack.

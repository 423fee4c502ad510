---
argument_specs:
  main:
    short_description: OpenSM, as the master or a standby of each fabric that the host is given
    options:
      subnet_manager_fabrics:
        type: list
        elements: dict
        required: true
        description: The fabrics.
        options:
          name: {type: str, required: true, description: Names the unit and its folder under /etc/opensm.}
          adapter: {type: dict, required: true, description: The host's port on it. See infiniband_ports.}
          priority: {type: int, required: true, description: From 1 to 15. The highest is the master.}
          routing_engine: {type: str, required: true, description: If it fails then updn takes over.}
      subnet_manager_site: {type: str, default: "", description: The site whose plan names the roots. With none they follow from the cables.}
      subnet_manager_peers: {type: list, elements: str, description: The hosts that may run a subnet manager. By default only this one.}
      subnet_manager_takeover: {type: bool, default: false, description: Go on beside a foreign subnet manager and stop one that runs here.}
      subnet_manager_partitions:
        type: list
        elements: dict
        default: []
        description: The partitions. Without one of key 0x7fff, every port is a full member of that one.
        options:
          name: {type: str, required: true, description: Its name.}
          pkey: {type: int, required: true, description: Its key.}
          full: {type: list, elements: str, description: The hosts that are full members.}
          limited: {type: list, elements: str, description: The hosts that are limited members.}
      subnet_manager_ipoib_mtu: {type: int, default: 2044, description: Sets the MTU of the default partition's broadcast group.}
      subnet_manager_m_key: {type: str, required: true, no_log: true, description: The management key as 16 hexadecimal digits.}
      subnet_manager_options: {type: dict, default: {}, description: Further lines for opensm.conf.}
      subnet_manager_packages: {type: list, elements: str, default: [opensm, infiniband-diags], description: Packages to install.}

---
argument_specs:
  main:
    short_description: Addresses, bonds, VLANs and MTU through netplan, undone by a timer if the node is lost
    options:
      ethernet_connections:
        type: list
        elements: dict
        required: true
        description: One entry for each network. They replace every other netplan file.
        options:
          name: {type: str, required: true, description: The network. A bond is named after the first one on its ports.}
          ports: {type: list, elements: str, required: true, description: Two or more make a bond.}
          address: {type: str, required: true, description: With its prefix length.}
          mtu: {type: int, description: By default 1500.}
          vlan: {type: int, description: The tag.}
          bond_mode: {type: str, choices: [802.3ad, active-backup], description: By default 802.3ad.}
          gateway: {type: str, description: The router. With no routes it is the default route.}
          routes: {type: list, elements: str, description: The only networks that are reached by the gateway.}
      ethernet_dns_servers: {type: list, elements: str, default: [], description: Name servers for systemd-resolved.}
      ethernet_search_domains: {type: list, elements: str, default: [], description: Domains to search.}
      ethernet_packages: {type: list, elements: str, default: [netplan.io], description: Packages to install.}
      ethernet_trial_seconds: {type: int, default: 120, description: How long the node waits for a new login before it undoes a change.}

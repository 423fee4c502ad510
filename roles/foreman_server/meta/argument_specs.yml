---
argument_specs:
  main:
    short_description: Foreman with its DHCP, TFTP and BMC proxies. The host's package sources must have foreman-installer
    options:
      foreman_server_name: {type: str, required: true, description: The host's full name.}
      foreman_server_address: {type: str, required: true, description: Its address on the network that it serves.}
      foreman_server_interface: {type: str, required: true, description: Its port there.}
      foreman_server_gateway: {type: str, default: "", description: That network's gateway.}
      foreman_server_dns_servers: {type: list, elements: str, default: [], description: What DHCP hands out.}
      foreman_server_relayed: {type: dict, default: {}, description: "By name, the network, mask and gateway of each that a relay reaches."}
      foreman_server_user: {type: str, default: admin, description: The first account.}
      foreman_server_password: {type: str, required: true, no_log: true, description: Its password. Foreman reads it only once.}
      foreman_server_ca_certificate: {type: str, required: true, description: The CA that signs the server's certificate.}
      foreman_server_ca_key: {type: str, required: true, no_log: true, description: Its key. It stays on the controller.}
      foreman_server_bmc_protocol: {type: str, default: redfish, choices: [redfish, ipmi], description: How the proxy reaches the BMCs.}
      foreman_server_verify_bmc_certificates: {type: bool, default: true, description: Whether the proxy verifies them.}
      foreman_server_systems: {type: list, elements: str, default: [], description: The operating systems in Foreman that boot with Ubuntu's signed loaders.}
      foreman_server_takeover: {type: list, elements: str, default: [], description: "With foreman in it, another DHCP server or Foreman is replaced."}
      foreman_server_options: {type: dict, default: {}, description: "More settings for the installer, by their Hiera keys."}
      foreman_server_packages: {type: list, elements: str, default: [locales, openssl], description: What the role needs beside the installer.}

---
argument_specs:
  main:
    short_description: Have Foreman install a new host, and record its SSH host key
    options:
      provision_name: {type: str, description: The node's name.}
      provision_fqdn: {type: str, required: true, description: Its name in Foreman.}
      provision_address: {type: str, required: true, description: Where it will answer SSH.}
      provision_foreman_url: {type: str, required: true, description: Foreman's address.}
      provision_foreman_user: {type: str, default: admin, description: The account there.}
      provision_foreman_password: {type: str, required: true, no_log: true, description: Its password.}
      provision_foreman_ca_file: {type: str, default: "", description: The CA of Foreman's certificate.}
      provision_bmc_address: {type: str, description: Its BMC's address. By default bmc_address.}
      provision_bmc_protocol: {type: str, choices: [redfish, ipmi], description: How to reach the BMC. By default bmc_protocol.}
      provision_bmc_user: {type: str, description: The account there. By default bmc_user.}
      provision_bmc_password: {type: str, required: true, no_log: true, description: Its password.}
      provision_bmc_accept_certificate: {type: list, elements: str, description: The nodes whose BMC may show a new certificate.}
      provision_state_url: {type: str, required: true, description: Where host keys and the record of installations are kept.}
      provision_reinstall: {type: list, elements: str, default: [], description: The installed nodes to erase and install again.}
      provision_batch: {type: int, default: 16, description: How many install at once. Ansible's forks limit it too.}
      provision_timeout_s: {type: int, default: 3600, description: "For one host, from power-on until it answers SSH."}

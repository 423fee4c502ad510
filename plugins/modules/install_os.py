"""The manual page of plugins/action/install_os.py."""

DOCUMENTATION = """
module: install_os
short_description: Have Foreman install a host that is new or named for it, and record its SSH host key
description:
  - It runs on the controller.
extends_documentation_fragment: [rackwright.cluster.foreman]
options:
  name: {description: The node's name., type: str, required: true}
  fqdn: {description: Its name in Foreman., type: str, required: true}
  address: {description: Where it will answer SSH., type: str, required: true}
  state_url: {description: Where host keys and the record of installations are kept., type: str, required: true}
  bmc_address: {description: Its BMC's address., type: str, required: true}
  bmc_protocol: {description: How to reach the BMC., type: str, choices: [redfish, ipmi], required: true}
  bmc_user: {description: The account there., type: str, required: true}
  bmc_password: {description: Its password., type: str, required: true}
  bmc_accept_certificate: {description: Nodes whose BMC may show a new one., type: list, elements: str, default: []}
  timeout_s: {description: From power-on until the host answers SSH., type: int, required: true}
  reinstall: {description: The installed nodes to ERASE and install again., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Install a new server
  rackwright.cluster.install_os:
    url: https://foreman.example.com
    user: admin
    password: "{{ foreman_password }}"
    name: gpu01
    fqdn: gpu01.example.com
    address: 192.0.2.31
    state_url: /srv/state
    bmc_address: 192.0.2.101
    bmc_protocol: redfish
    bmc_user: admin
    bmc_password: "{{ bmc_password }}"
    timeout_s: 3600
"""

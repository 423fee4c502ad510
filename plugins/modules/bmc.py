"""The manual page of plugins/action/bmc.py."""

DOCUMENTATION = """
module: bmc
short_description: Replace a BMC's delivered password, or set its server's boot device and power
description:
  - It runs on the controller.
options:
  name: {description: The node's name., type: str, required: true}
  address: {description: The BMC's address., type: str, required: true}
  protocol: {description: How to reach it., type: str, choices: [redfish, ipmi], required: true}
  user: {description: Its account., type: str, required: true}
  password: {description: The password that it must have., type: str, required: true}
  delivered_password: {description: The password to replace., type: str}
  state_url: {description: Where its certificate's fingerprint is kept., type: str, required: true}
  accept_certificate: {description: Nodes whose BMC may show a new one., type: list, elements: str, default: []}
  wait_s: {description: How long to wait for a new BMC or for the power., type: int, default: 0}
  power: {description: Set the power in place of the password., type: str, choices: ["on", "off", cycle, shutdown]}
  boot: {description: Set the next boot's device likewise., type: str, choices: [pxe, disk, cdrom, bios]}
"""
EXAMPLES = """
- name: Power-cycle a server
  rackwright.cluster.bmc:
    name: gpu01
    address: 192.0.2.101
    protocol: redfish
    user: admin
    password: "{{ bmc_password }}"
    state_url: /srv/state
    power: cycle
"""

"""The manual page of plugins/action/opensm_files.py."""

DOCUMENTATION = """
module: opensm_files
short_description: Sweep a node's fabrics, refuse a foreign or unfit subnet manager, and return what OpenSM's files list
description:
  - It runs on the controller.
options:
  fabrics: {description: As subnet_manager_fabrics lists them., type: list, elements: dict, required: true}
  site: {description: The site whose plan names the roots., type: str, default: ""}
  peers: {description: The hosts that may run a subnet manager., type: list, elements: str, default: []}
  takeover: {description: Go on beside a foreign subnet manager., type: bool, default: false}
  partitions: {description: As subnet_manager_partitions lists them., type: list, elements: dict, default: []}
  ipoib_mtu: {description: The MTU of IPoIB., type: int, default: 1500}
  refuse_only: {description: Only look for a foreign subnet manager., type: bool, default: false}
"""
EXAMPLES = """
- name: Refuse a fabric that has a foreign subnet manager
  rackwright.cluster.opensm_files:
    fabrics: "{{ subnet_manager_fabrics }}"
    peers: [mgmt01, mgmt02]
    refuse_only: true
"""

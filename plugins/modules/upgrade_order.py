"""The manual page of plugins/action/upgrade_order.py."""

DOCUMENTATION = """
module: upgrade_order
short_description: Order a rolling upgrade, or refuse one that would break a quorum
description:
  - It runs on the controller.
options:
  site: {description: The site's folder., type: path, required: true}
  statuses: {description: What the step C(status) of upgrade_step gave on each host., type: dict, required: true}
  reboot: {description: Reboot nodes with nothing pending too., type: bool, default: false}
  outage: {description: Nodes that may reboot though a service stops with them., type: str, default: ""}
  level: {description: Only checked for later validations., type: str, choices: [quick, standard, burn-in]}
  at_once: {description: Workers at a time. It is only checked., type: int, default: 1}
  wait_minutes: {description: How long to wait for jobs. It is only checked., type: int, default: 1}
"""
EXAMPLES = """
- name: Order the nodes
  rackwright.cluster.upgrade_order:
    site: "{{ rackwright_site }}"
    statuses: "{{ statuses }}"
  register: order
  run_once: true
"""

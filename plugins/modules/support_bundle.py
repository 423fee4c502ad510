"""The manual page of plugins/action/support_bundle.py."""

DOCUMENTATION = """
module: support_bundle
short_description: Gather a node's versions and logs on the controller without secrets, or pack what was gathered
description:
  - It runs on the controller.
options:
  site: {description: The site's folder., type: path, required: true}
  step: {description: C(gather) runs on each node. C(pack) once., type: str, required: true, choices: [gather, pack]}
  hours: {description: How far back the logs go., type: int, default: 24}
  name: {description: The bundle's name., type: str}
  to: {description: The file to write. By default it goes to the site's state., type: path}
  hosts: {description: The hosts that were asked., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Ask each node
  rackwright.cluster.support_bundle:
    site: "{{ rackwright_site }}"
    step: gather
    hours: 48
"""

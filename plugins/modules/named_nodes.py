"""The manual page of plugins/action/named_nodes.py."""

DOCUMENTATION = """
module: named_nodes
short_description: Check the nodes that are to be added, replaced, moved, retired or drained, and ready the site's state
description:
  - It runs on the controller.
options:
  site: {description: The site's folder., type: path, required: true}
  step: {description: What is done., type: str, required: true, choices: [add, replace, move, retire, drain, resume]}
  nodes: {description: Names and ranges with commas between., type: str, required: true}
  in_run: {description: The hosts of this run. A new node must be one., type: list, elements: str, default: []}
  level: {description: Only checked for a later validation., type: str, choices: [quick, standard, burn-in]}
"""
EXAMPLES = """
- name: Check two new nodes
  rackwright.cluster.named_nodes:
    site: "{{ rackwright_site }}"
    step: add
    nodes: gpu[09-10]
    in_run: "{{ ansible_play_hosts }}"
  run_once: true
"""

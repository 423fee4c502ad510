"""The manual page of plugins/action/scale.py."""

DOCUMENTATION = """
module: scale
short_description: Run Storage Scale's own commands on a host. It needs no Python there, so it suits an appliance
description:
  - It runs on the controller.
options:
  stage: {description: What to do., type: str, required: true, choices: [cluster, owner, upkeep, define, mount]}
  wanted: {description: The stage's settings. The roles scale and scale_owner show each., type: dict, required: true}
  secrets: {description: The secrets that they name., type: dict, default: {}}
"""
EXAMPLES = """
- name: Mount a remote file system
  rackwright.cluster.scale:
    stage: mount
    wanted: {device: shared, mount: /shared, settings: {}}
"""

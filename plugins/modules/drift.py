"""The manual page of plugins/action/drift.py."""

DOCUMENTATION = """
module: drift
short_description: Fail on a host that this run of playbooks/drift.yml would have changed
description:
  - It runs on the controller.
"""
EXAMPLES = """
- name: Fail where a converge would change something
  rackwright.cluster.drift:
"""

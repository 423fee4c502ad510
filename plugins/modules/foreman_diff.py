"""The manual page of plugins/action/foreman_diff.py."""

DOCUMENTATION = """
module: foreman_diff
short_description: Compare Foreman with the site's shared objects or with one host, and change nothing
description:
  - It runs on the controller.
extends_documentation_fragment: [rackwright.cluster.foreman]
options:
  objects: {description: As the role foreman_config takes them., type: dict, required: true}
  organization: {description: Foreman's organization., type: str}
  location: {description: Foreman's location., type: str}
  host: {description: A host to compare in place of the objects., type: dict}
"""
EXAMPLES = """
- name: See what Foreman has
  rackwright.cluster.foreman_diff:
    url: https://foreman.example.com
    user: admin
    password: "{{ foreman_password }}"
    objects: "{{ foreman_config_objects }}"
    organization: Default Organization
    location: Default Location
  register: found
"""

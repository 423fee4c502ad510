"""The manual page of plugins/action/foreman_diff.py."""

DOCUMENTATION = """
module: foreman_diff
short_description: Compare Foreman with the site's shared objects or with one host, and change nothing
description:
  - It runs on the controller.
options:
  url: {description: Foreman's address., type: str, required: true}
  user: {description: The account there., type: str, required: true}
  password: {description: Its password., type: str, required: true}
  ca_file: {description: The CA of Foreman's certificate., type: str, default: ""}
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

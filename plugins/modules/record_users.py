"""The manual page of plugins/action/record_users.py."""

DOCUMENTATION = """
module: record_users
short_description: Record in the site's state who is in which team. A directory is asked through this host's SSSD
description:
  - It runs on the controller.
options:
  site: {description: The site's folder., type: path, required: true}
"""
EXAMPLES = """
- name: Record the teams' members
  rackwright.cluster.record_users:
    site: "{{ rackwright_site }}"
  run_once: true
"""

"""The manual page of plugins/action/refuse_recabling.py."""

DOCUMENTATION = """
module: refuse_recabling
short_description: Fail if the description would move an InfiniBand cable of the last accepted validation
description:
  - It also fails if the site's cable list has no cable for a GPU node that has compute ports.
  - It runs on the controller.
options:
  site: {description: The site's folder., type: path, required: true}
"""
EXAMPLES = """
- name: Refuse a description that moves a cable
  rackwright.cluster.refuse_recabling:
    site: "{{ rackwright_site }}"
  run_once: true
"""

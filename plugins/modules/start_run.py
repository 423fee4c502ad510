"""The manual page of plugins/action/start_run.py."""

DOCUMENTATION = """
module: start_run
short_description: Check the site's secrets, take its lock until the run ends, and fetch its host keys
description:
  - It runs on the controller.
options:
  site: {description: The site's folder., type: path, required: true}
  section: {description: The section of cluster.yml that the run needs., type: str, choices: [bmc, foreman]}
  nodes: {description: Names that must be nodes of the site., type: list, elements: str, default: []}
  lock: {description: If false then only the host keys are fetched., type: bool, default: true}
"""
EXAMPLES = """
- name: Take the site's lock
  rackwright.cluster.start_run:
    site: "{{ rackwright_site }}"
  run_once: true
"""

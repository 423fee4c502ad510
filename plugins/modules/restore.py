"""The manual page of plugins/action/restore.py."""

DOCUMENTATION = """
module: restore
short_description: Choose the parts of a backup, fetch them, and verify their checksums. It changes no node
description:
  - It runs on the controller.
options:
  site: {description: The site's folder., type: path, required: true}
  name: {description: The backup., type: str, required: true}
  parts: {description: The parts. By default all., type: list, elements: str, default: []}
  statuses: {description: What the step C(status) of backup_part gave on each host., type: dict, required: true}
  folder: {description: Where the nodes are to keep the parts., type: str, required: true}
"""
EXAMPLES = """
- name: Fetch MLflow's database
  rackwright.cluster.restore:
    site: "{{ rackwright_site }}"
    name: 2027-01-01-020000Z
    parts: [mlflow]
    statuses: "{{ statuses }}"
    folder: /var/lib/rackwright/restoring
  run_once: true
"""

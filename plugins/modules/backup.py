"""The manual page of plugins/action/backup.py."""

DOCUMENTATION = """
module: backup
short_description: Save this host's parts of a backup, and store them in the site's state
description:
  - It runs on the controller.
options:
  site: {description: The site's folder., type: path, required: true}
  name: {description: The backup's name., type: str, required: true}
  public_key: {description: The SSH key that the parts are encrypted to., type: str, required: true}
  statuses: {description: What the step C(status) of backup_part gave on each host., type: dict, required: true}
  parts: {description: The parts. By default all., type: list, elements: str}
  keep: {description: How many backups stay. With none no other is removed., type: int}
"""
EXAMPLES = """
- name: Back up, and keep 14 backups
  rackwright.cluster.backup:
    site: "{{ rackwright_site }}"
    name: 2027-01-01-020000Z
    public_key: "{{ backups_public_key }}"
    statuses: "{{ statuses }}"
    keep: 14
"""

---
DOCUMENTATION:
  name: mount_unit
  short_description: The name of systemd's unit for a mount point
  description: The path may have letters, digits, dots, underscores and hyphens.
  options:
    _input: {description: The mount point., type: str}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ '/data/team-a' | rackwright.cluster.mount_unit }}"

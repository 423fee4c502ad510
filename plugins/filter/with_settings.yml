---
DOCUMENTATION:
  name: with_settings
  short_description: Lay settings over defaults
  description: A key's first dot goes one level down.
  positional: settings
  options:
    _input: {description: The defaults., type: dict}
    settings: {description: The settings., type: dict}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ {'mode': 'nftables'} | rackwright.cluster.with_settings({'conntrack.maxPerCore': 0}) }}"

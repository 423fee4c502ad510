---
DOCUMENTATION:
  name: mirror_hosts
  short_description: List containerd's hosts.toml files for a mirror
  description: M(rackwright.cluster.config) takes the list as its files.
  positional: registries
  options:
    _input: {description: The mirror's URL. With none the files are removed., type: str}
    registries: {description: The registries that it mirrors., type: list}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ 'https://mirror.example.com' | rackwright.cluster.mirror_hosts(['nvcr.io']) }}"

---
DOCUMENTATION:
  name: registry_hosts
  short_description: List containerd's hosts.toml files for the site's registry
  description: M(rackwright.cluster.config) takes the list as its files.
  positional: servers, password, aliases
  options:
    _input: {description: The registry as HOST:PORT., type: str}
    servers: {description: Its servers in the same form., type: list}
    password: {description: The password for pulls., type: str}
    aliases: {description: Its other names., type: list}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ 'registry.example.com:5000' | rackwright.cluster.registry_hosts(['mgmt01.example.com:5000'], password) }}"

---
DOCUMENTATION:
  name: netplan
  short_description: Turn connections into a netplan file
  description: Connections on the same ports share one link, whose MTU is the largest of theirs.
  positional: dns_servers, domains
  options:
    _input: {description: As ethernet_connections lists them., type: list}
    dns_servers: {description: The DNS servers., type: list}
    domains: {description: The search domains., type: list}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ [{'name': 'data', 'ports': ['eno1'], 'address': '192.0.2.5/24'}] | rackwright.cluster.netplan([], []) }}"

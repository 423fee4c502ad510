---
DOCUMENTATION:
  name: postgresql_first_primary
  short_description: Choose the server whose data a new PostgreSQL cluster starts from
  description: It gives an empty text if a cluster may exist.
  positional: members, first
  options:
    _input: {description: What the step C(status) of postgresql_data gave on each server in reach., type: dict}
    members: {description: All servers., type: list}
    first: {description: The one to take if none holds data., type: str}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ statuses | rackwright.cluster.postgresql_first_primary(['mgmt01', 'mgmt02'], 'mgmt01') }}"

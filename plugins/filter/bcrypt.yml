---
DOCUMENTATION:
  name: bcrypt
  short_description: Hash a random password for an htpasswd file
  description: The salt follows from the password, so a second run gives the same hash.
  options:
    _input: {description: The password., type: str}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ registry_password | rackwright.cluster.bcrypt }}"

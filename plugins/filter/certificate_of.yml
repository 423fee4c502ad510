---
DOCUMENTATION:
  name: certificate_of
  short_description: Take the first certificate from a text in PEM
  description: A key in the text is left out.
  options:
    _input: {description: The text., type: str}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ certificate_and_key | rackwright.cluster.certificate_of }}"

"""The manual page of plugins/action/certificate.py."""

DOCUMENTATION = """
module: certificate
short_description: Give a node a server certificate. The node makes and keeps its key, and the controller signs
description:
  - It runs on the controller.
options:
  path: {description: The certificate on the node., type: str, required: true}
  key_path: {description: Its key., type: str, required: true}
  owner: {description: The user and group that own the key., type: str, default: root}
  names: {description: Its DNS names and addresses., type: list, elements: str, required: true}
  client: {description: Let the server log in with it too., type: bool, default: false}
  ca_certificate: {description: The CA's certificate in PEM., type: str, required: true}
  ca_key: {description: The CA's key. It stays on the controller., type: str, required: true}
"""
EXAMPLES = """
- name: Give a web server a certificate
  rackwright.cluster.certificate:
    path: /etc/web/server.crt
    key_path: /etc/web/server.key
    names: [web.example.com]
    ca_certificate: "{{ ca_certificate }}"
    ca_key: "{{ ca_key }}"
"""

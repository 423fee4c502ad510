"""The manual page of plugins/action/push_images.py."""

DOCUMENTATION = """
module: push_images
short_description: Build Rackwright's images on the controller, and push those that a registry lacks
description:
  - It runs on the controller.
options:
  registry: {description: As HOST:PORT., type: str, required: true}
  password: {description: That of its user rackwright., type: str, required: true}
  ca_certificate: {description: The CA of its certificate in PEM., type: str, required: true}
  conda_mirror: {description: A mirror of conda-forge., type: str, default: ""}
"""
EXAMPLES = """
- name: Fill the registry
  rackwright.cluster.push_images:
    registry: registry.example.com:5001
    password: "{{ push_password }}"
    ca_certificate: "{{ ca_certificate }}"
  run_once: true
"""

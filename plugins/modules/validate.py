"""The manual page of plugins/action/validate.py."""

DOCUMENTATION = """
module: validate
short_description: Run the validation suite on the controller, with the playbook's Vault password
description:
  - It runs on the controller.
options:
  site: {description: The site's folder., type: path, required: true}
  level: {description: C(quick) adds no load., type: str, choices: [quick, standard, burn-in], default: quick}
  scope: {description: C(hosts) leaves Kubernetes out., type: str, choices: [all, hosts], default: all}
  nodes: {description: Only these. Names and ranges with commas between., type: str}
  report_dir: {description: Where the report goes., type: str}
"""
EXAMPLES = """
- name: Validate one node under load
  rackwright.cluster.validate:
    site: "{{ rackwright_site }}"
    level: standard
    nodes: gpu03
  run_once: true
"""

"""Lists the files of a program of ours that runs on nodes as a service."""

from typing import Any

from ansible.plugins.lookup import LookupBase

from rackwright.base import node_code

DOCUMENTATION = """
name: node_code
short_description: A Python module and all that it imports, as the module config takes files
description:
  - The roles call it on the controller.
options:
  _terms: {description: The folder on the node and then the module's full name., required: true}
"""
EXAMPLES = """
- name: List the files of the watcher
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.node_code', '/opt/watch', 'rackwright.node.watchers.watch') }}"
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **_: Any) -> list[Any]:
        folder, module = terms
        return [[{"path": f"{folder}/{path}", "content": text} for path, text in node_code.files(module).items()]]

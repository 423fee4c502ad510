"""The pinned Apptainer, packed by the controller so that nodes need no way out."""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from rackwright.base.errors import RackwrightError
from rackwright.toolchain import apptainer

DOCUMENTATION = """
name: apptainer
short_description: The archive of Apptainer in the user's cache, and where it goes on a node
description:
  - The role apptainer calls it on the controller.
options:
  _terms:
    description: C(archive) or C(prefix).
    required: true
  mirror:
    description: A mirror of conda-forge.
    type: str
"""
EXAMPLES = """
- name: Show where the nodes have Apptainer
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.apptainer', 'prefix') }}"
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], mirror: str | None = None) -> list[str]:
        try:
            return [str(apptainer.archive(mirror)) if term == "archive" else apptainer.prefix() for term in terms]
        except RackwrightError as error:
            raise AnsibleLookupError(str(error)) from None

"""A pinned program, fetched by the controller so that nodes need no way out."""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from rackwright.base.errors import RackwrightError
from rackwright.toolchain.downloads import program, site_build

DOCUMENTATION = """
name: program
short_description: The path of a program from downloads.json, verified and unpacked in the user's cache
description:
  - The folder two levels above the program is named by its checksum.
options:
  _terms:
    description: The programs' names.
    required: true
  mirror:
    description: A mirror of conda-forge.
    type: str
  build:
    description: The C(url) and C(sha256) of a build to take in place of the pinned one.
    type: dict
"""
EXAMPLES = """
- name: Show where the controller has rclone
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.program', 'rclone') }}"
"""


class LookupModule(LookupBase):
    def run(
        self,
        terms: list[str],
        variables: dict[str, Any],
        mirror: str | None = None,
        build: dict[str, str] | None = None,
    ) -> list[str]:
        try:
            return [str(site_build(name, **build) if build else program(name, mirror)) for name in terms]
        except RackwrightError as error:
            raise AnsibleLookupError(str(error)) from None

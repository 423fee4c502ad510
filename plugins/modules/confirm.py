#!/usr/bin/python
"""Keeps a change that the module config has made with commit-confirm."""

from typing import Any

from ..module_utils.commit_confirm import CommitConfirm
from ..module_utils.node import RefusalError, Work, main

DOCUMENTATION = """
module: confirm
short_description: Confirm a commit-confirm change
description:
  - Run it over a new connection, which is the proof that the change has not locked the controller out.
options:
  name: {description: The name that was given to M(rackwright.cluster.config)., type: str, required: true}
"""
EXAMPLES = """
- name: Keep the new SSH settings
  rackwright.cluster.confirm:
    name: ssh
"""

ARGUMENTS = {"name": {"type": "str", "required": True}}


def converge(params: dict[str, Any], work: Work) -> None:
    commit = CommitConfirm(params["name"])
    if not commit.is_open():
        raise RefusalError(f"the node undid the {params['name']} change, because the controller could not get back in")
    if work.change(params["name"], "unconfirmed", "kept"):
        commit.close()


if __name__ == "__main__":
    main(ARGUMENTS, converge)

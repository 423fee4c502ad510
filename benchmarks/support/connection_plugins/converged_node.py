"""A stand-in for SSH and for a converged node. It answers each module from a file, and reaches no host."""

import json
import os
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: converged_node
short_description: Answer each module as a node would on which nothing changes
description:
  - The folder that NODE_ANSWERS names has HOST.json, a list of a module, a text in its arguments, and its result.
extends_documentation_fragment: [connection_pipelining]
"""


class Connection(ConnectionBase):
    transport = "converged_node"
    has_pipelining = True

    def _connect(self) -> "Connection":
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        if not in_data:  # Ansible makes or removes a temporary folder.
            return 0, b"/nowhere\n", b""
        answers = json.loads(Path(os.environ["NODE_ANSWERS"], f"{self._play_context.remote_addr}.json").read_text())
        result: dict[str, Any] = {"changed": False, "diff": []}
        for module, argument, answer in answers:
            if f".modules.{module}'".encode() in in_data and argument.encode() in in_data:
                result |= answer
        return 0, json.dumps(result).encode(), b""

    def put_file(self, in_path: str, out_path: str) -> None:
        raise AnsibleConnectionFailure("a converged node needs no file")

    fetch_file = put_file

    def close(self) -> None:
        pass

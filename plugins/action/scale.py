"""Runs Storage Scale's own commands on a host, and nothing of ours, so that it suits an appliance too."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.adapters.scale.shell import BIN, ScaleError, Shell
from rackwright.adapters.scale.stages import STAGES
from rackwright.base.errors import RackwrightError

ARGUMENTS = {
    "stage": {"type": "str", "choices": list(STAGES), "required": True},
    "wanted": {"type": "dict", "required": True},
    "secrets": {"type": "dict", "default": {}, "no_log": True},
}


class Node(Shell):
    def __init__(self, action: ActionBase) -> None:
        self.action = action

    def execute(self, *words: str, stdin: str = "\n") -> tuple[int, str]:
        # With input there is no terminal, whose hang-up would cut a command off when the controller dies.
        done = self.action._low_level_execute_command(shlex.join(words), in_data=stdin.encode(), executable="")
        return done["rc"], done["stdout"] + done["stderr"]

    def run(self, *words: str) -> tuple[int, str]:
        return self.execute(f"{BIN}/{words[0]}", *words[1:])

    def _must(self, *words: str, stdin: str = "\n") -> str:
        status, output = self.execute(*words, stdin=stdin)
        if status:
            raise ScaleError(f"`{shlex.join(words)}` failed: {output}")
        return output

    def read(self, path: str) -> str:
        return self._must("cat", path)

    def write(self, path: str, text: str) -> None:
        self._must("install", "--mode=600", "/dev/stdin", path, stdin=text or "\n")

    def is_mounted(self, path: str) -> bool:
        return not self.execute("findmnt", "--mountpoint", path)[0]


class Appliance(Node):
    """Files travel by SFTP."""

    def read(self, path: str) -> str:
        with tempfile.NamedTemporaryFile() as copy:
            self.action._connection.fetch_file(path, copy.name)
            return Path(copy.name).read_text()

    def write(self, path: str, text: str) -> None:
        with tempfile.NamedTemporaryFile() as copy:  # Its mode, 600, goes with it.
            Path(copy.name).write_text(text)
            self.action._connection.put_file(copy.name, path)


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        wanted = json.loads(json.dumps({**given["wanted"], "secrets": given["secrets"]}))
        shell = (Appliance if given["stage"] in ("owner", "upkeep") else Node)(self)
        try:
            changes, results = STAGES[given["stage"]](shell, wanted, not self._task.check_mode)
        except RackwrightError as error:
            raise AnsibleActionFail(str(error)) from None
        diff = {"before_header": "commands", "after_header": "commands", "before": "", "after": changes.script()}
        return {"changed": bool(changes.commands), "diff": diff, "warnings": changes.warnings, **results}

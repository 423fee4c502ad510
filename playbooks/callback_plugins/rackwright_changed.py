"""Notes each task that changes a host, for the last task of drift.yml.

It lies beside that playbook, since ansible-runner replaces the callback folders of ansible.cfg.
"""

from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase

DOCUMENTATION = """
name: rackwright_changed
type: aggregate
short_description: Notes the changed tasks of each host in the run's temporary folder
description:
  - Ansible counts changes, but shows the count to no task.
"""


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "rackwright_changed"
    CALLBACK_NEEDS_ENABLED = False
    folder = Path(constants.DEFAULT_LOCAL_TMP, "rackwright_changed")

    def v2_playbook_on_start(self, playbook: Any) -> None:
        self.folder.mkdir(exist_ok=True)

    def v2_runner_on_ok(self, result: Any) -> None:
        if result.is_changed():
            with (self.folder / result.host.name).open("a", encoding="utf-8") as file:
                print(result.task.get_name().removeprefix("rackwright.cluster."), file=file)

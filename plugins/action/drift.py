"""Fails on a host that this run has changed, or would have. The callback rackwright_changed keeps the record."""

from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        folder = Path(constants.DEFAULT_LOCAL_TMP, "rackwright_changed")
        if not folder.is_dir():
            raise AnsibleActionFail("the callback rackwright_changed did not run, so nothing is known of drift")
        if (record := folder / (task_vars or {})["inventory_hostname"]).exists():
            tasks = dict.fromkeys(record.read_text(encoding="utf-8").splitlines())
            return {"failed": True, "msg": f"differs from the description in: {'; '.join(tasks)}"}
        return {"changed": False}

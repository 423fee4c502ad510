"""Compares Foreman with the site's shared objects, or with one host. It changes nothing."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.adapters.foreman import compare
from rackwright.adapters.foreman.api import LOGIN, Foreman
from rackwright.base.errors import RackwrightError

ARGUMENTS = {
    **LOGIN,
    "objects": {"type": "dict", "required": True},
    "organization": {"type": "str"},
    "location": {"type": "str"},
    "host": {"type": "dict"},
}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        foreman = Foreman(*(given[key] for key in LOGIN))
        try:
            if given["host"]:
                return {"changed": False, **compare.host(foreman, given["host"], given["objects"]["hostgroups"])}
            found = compare.shared(foreman, given["objects"], given["organization"], given["location"])
        except RackwrightError as error:
            raise AnsibleActionFail(str(error)) from None
        # The collection cannot check an object that refers to one that is not there yet.
        incomplete = bool(self._task.check_mode and found["missing"])
        after = "".join(f"{line}\n" for line in [*found["missing"], "and whatever else differs, once these exist"])
        return {
            "changed": incomplete,
            "incomplete": incomplete,
            "diff": [{"before": "", "after": after}] if incomplete else [],
            **found,
        }

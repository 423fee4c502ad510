"""Orders a rolling upgrade, or refuses one that would break a quorum."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.acceptance.collect.scope import parse_nodes
from rackwright.acceptance.levels import LEVELS
from rackwright.base.errors import RackwrightError
from rackwright.operations import upgrade
from rackwright.plan import make_plan
from rackwright.site import load_site

ARGUMENTS = {
    "site": {"type": "path", "required": True},
    "statuses": {"type": "dict", "required": True},
    "reboot": {"type": "bool", "default": False},
    "outage": {"type": "str", "default": ""},
    # These are only checked, so that a mistake shows before a node is down.
    "level": {"type": "str", "choices": LEVELS},
    "at_once": {"type": "int", "default": 1},
    "wait_minutes": {"type": "int", "default": 1},
}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        for name in ("at_once", "wait_minutes"):
            if given[name] < 1:  # Ansible takes a serial of 0 for all hosts.
                raise AnsibleActionFail(f"upgrade_{name} is {given[name]}, and must be 1 or more")
        plan = make_plan(load_site(given["site"]))
        try:
            outage = parse_nodes(plan, given["outage"] or None, "upgrade_outage")
            return {"changed": False, **upgrade.order(plan, given["statuses"], given["reboot"], outage)}
        except RackwrightError as error:
            raise AnsibleActionFail(str(error)) from None

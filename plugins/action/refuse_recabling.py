"""Stops a run whose description would move a cable of the last accepted validation, or leaves a GPU node uncabled."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.base.errors import RackwrightError
from rackwright.fabric.audit import listing
from rackwright.plan import make_plan, recabling
from rackwright.site import load_site
from rackwright.state import accepted

ARGUMENTS = {"site": {"type": "path", "required": True}}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        plan = make_plan(load_site(given["site"]))
        if plan.mode("infiniband") == "off" or not plan.wiring.cables:
            return {"changed": False}
        if plan.mode("infiniband") == "managed" and (uncabled := recabling.uncabled(plan)):
            raise AnsibleActionFail(
                f"the cable list has no cable for {listing(uncabled)}, whose InfiniBand would not be set up. "
                "Run `rackwright fabric freeze` to add the cables, or put those nodes in maintenance."
            )
        try:
            last = accepted.read(plan.cluster.state_url) or {}
        except RackwrightError as error:
            raise AnsibleActionFail(str(error)) from None
        stored = last.get("cables", [])
        if moves := recabling.moves(stored, plan.wiring):
            raise AnsibleActionFail(
                f"the description moves {len(moves)} of the {len(stored)} cables that were accepted at "
                f"{last['collected']}: {'; '.join(moves[:3])}. To keep them, undo the change to the description, run "
                "`rackwright fabric freeze`, make the change again, and run that command once more. "
                "If the cables are to move, add `-e allow_recabling=true`."
            )
        return {"changed": False}

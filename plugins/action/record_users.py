"""Records in the site's state who is in which team. A directory's members are asked of this host's SSSD."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from rackwright.base.errors import RackwrightError
from rackwright.plan import make_plan
from rackwright.plan.users import Person
from rackwright.site import load_site
from rackwright.state import users

ARGUMENTS = {"site": {"type": "path", "required": True}}


def _lines(members: list[Person]) -> str:
    return "".join(f"{p.name}: uid {p.uid}, in {' '.join(p.teams)}, generation {p.generation}\n" for p in members)


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        plan, found = make_plan(load_site(given["site"])), None
        if plan.cluster.access.directory:
            teams = {name: team.gid for name, team in plan.cluster.teams.items()}
            answer: dict[str, Any] = self._execute_module(
                "rackwright.cluster.directory_members", {"teams": teams}, task_vars=task_vars
            )
            if answer.get("failed"):
                return answer
            if answer["members"] is not None:
                found, left_out = users.from_directory(plan, answer["members"])
                for reason in left_out:
                    Display().warning(reason)
        try:
            before, now = users.record(plan, found, write=not self._task.check_mode)
        except RackwrightError as error:
            raise AnsibleActionFail(str(error)) from None
        diff = {"before_header": "users", "after_header": "users", "before": _lines(before), "after": _lines(now)}
        return {"changed": before != now, "diff": diff}
